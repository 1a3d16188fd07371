# Every form answers 302, whether it worked or was refused. So each row says what must stay `unchanged`,
# and has an allowed role `confirm` that the same request does change it.
scenarios:
  - id: page-lifecycle
    title: A draft is changed by its section's editors, and published only by a moderator
    role: alice
    steps:
      - id: create
        method: POST
        path: /admin/pages/add/home/article/4/
        form: {title: "${marker}", slug: "${marker}"}
        expect: {status: 302}
        cleanup:
          find:
            role: boss
            path: /admin/api/main/pages/
            query: {child_of: 4}
            items: $.items[*]
            match: {$.meta.slug: "${marker}"}
            capture: {page_id: $.id}
            settle_seconds: 1
          remove: {role: boss, method: POST, path: "/admin/pages/${page_id}/delete/"}
          verify: {role: boss, path: "/admin/api/main/pages/${page_id}/", expect: {status: 404}}
      - id: look-up
        path: /admin/api/main/pages/
        query: {child_of: 4}
        capture: {page_id: "$.items[?@.title == '${marker}'].id"}
      - id: private
        continue: true # So that a leak here does not hide those of the writes.
        access:
          - {id: read, path: "/admin/pages/${page_id}/edit/", allow: [boss, alice, carol], proof: "${marker}"}
      - id: others
        access:
          - id: edit
            method: POST
            path: /admin/pages/${page_id}/edit/
            form: {title: "${marker} by ${role}", slug: "${marker}"}
            allow: [boss, alice, carol]
            unchanged: {path: "/admin/api/main/pages/${page_id}/", select: $.admin_display_title}
            confirm: alice
            cleanup: {covered_by: create}
          - id: publish
            method: POST
            path: /admin/pages/${page_id}/edit/
            form: {title: "${marker}", slug: "${marker}", action-publish: action-publish}
            allow: [boss, carol]
            unchanged: {path: "/admin/api/main/pages/${page_id}/", select: $.meta.status.live}
            confirm: carol
            cleanup: {covered_by: create}
          - id: delete # Now that it is live, alice may no longer.
            method: POST
            path: /admin/pages/${page_id}/delete/
            allow: [boss, carol]
            unchanged: {path: "/admin/api/main/pages/${page_id}/", select: $.id}
            confirm: carol
            cleanup: {covered_by: create}

  - id: document-lifecycle
    title: A document is renamed and deleted only by those who have its collection
    role: alice
    steps:
      - id: upload
        method: POST
        path: /admin/documents/add/
        form: {title: "${marker}", collection: 2}
        files: {file: fixtures/delivery-note.txt}
        expect: {status: 302}
        cleanup:
          find:
            role: boss
            path: /admin/api/main/documents/
            items: $.items[*]
            match: {$.title: "${marker}"}
            capture: {document_id: $.id}
            settle_seconds: 1
          remove: {role: boss, method: POST, path: "/admin/documents/delete/${document_id}/"}
          verify: {role: boss, path: "/admin/api/main/documents/${document_id}/", expect: {status: 404}}
      - id: look-up
        path: /admin/api/main/documents/
        capture: {document_id: "$.items[?@.title == '${marker}'].id"}
      - id: others
        access:
          - id: rename
            method: POST
            path: /admin/documents/edit/${document_id}/
            form: {title: "${marker} by ${role}", collection: 2}
            allow: [boss, alice, carol]
            unchanged: {path: "/admin/api/main/documents/${document_id}/", select: $.title}
            confirm: alice
            cleanup: {covered_by: upload}
          - id: delete
            method: POST
            path: /admin/documents/delete/${document_id}/
            allow: [boss, alice, carol]
            unchanged: {path: "/admin/api/main/documents/${document_id}/", select: $.id}
            confirm: alice
            cleanup: {covered_by: upload}

access:
  - id: add-to-careers
    method: POST
    path: /admin/pages/add/home/article/6/
    form: {title: "${marker}", slug: "${marker}"}
    allow: [boss, bob, carol]
    unchanged: {role: boss, path: /admin/api/main/pages/6/, select: $.meta.children.count}
    confirm: bob
    cleanup:
      find:
        role: boss
        path: /admin/api/main/pages/
        query: {child_of: 6}
        items: $.items[*]
        match: {$.meta.slug: "${marker}"}
        capture: {page_id: $.id}
        settle_seconds: 1
      remove: {role: boss, method: POST, path: "/admin/pages/${page_id}/delete/"}
      verify: {role: boss, path: "/admin/api/main/pages/${page_id}/", expect: {status: 404}}

# Every form answers 302, whether it worked or was refused. So each row says what must stay `unchanged`,
# and has an allowed role `confirm` that the same request does change it.
scenarios:
  - id: page-lifecycle
    title: A draft is changed by its section's editors, and published only by a moderator
    role: alice
    steps:
      - id: create
        path: /admin/pages/add/home/article/4/
        from_form: "#page-edit-form"
        form: {title: "${marker}", slug: "${marker}"}
        capture: {page_id: {header: Location, regex: '/pages/(\d+)/'}}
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
      - id: private
        continue: true # So that a leak here does not hide those of the writes.
        access:
          - {id: read, path: "/admin/pages/${page_id}/edit/", allow: [boss, alice, carol], proof: "${marker}"}
      - id: others
        access:
          - id: edit
            path: /admin/pages/${page_id}/edit/
            from_form: "#page-edit-form" # bob is refused this page, so he sends alice's fields with his own token.
            form: {title: "${marker} by ${role}"}
            allow: [boss, alice, carol]
            unchanged: {path: "/admin/api/main/pages/${page_id}/", select: $.admin_display_title}
            confirm: alice
            cleanup: {covered_by: create}
          - id: publish
            path: /admin/pages/${page_id}/edit/
            from_form: "#page-edit-form"
            form: {action-publish: action-publish}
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
        path: /admin/documents/add/
        from_form: form[enctype]
        form: {title: "${marker}"}
        files: {file: fixtures/delivery-note.txt}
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
      - id: others
        access:
          - id: rename
            path: /admin/documents/edit/${document_id}/
            from_form: form[enctype]
            form: {title: "${marker} by ${role}"}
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

access:
  - {id: dashboard, path: /admin/, allow: [boss, alice, bob, carol]}
  - {id: draft-of-alice, path: /admin/pages/5/edit/, allow: [boss, alice, carol], proof: Not public yet}
  - {id: draft-of-bob, path: /admin/pages/7/edit/, allow: [boss, bob, carol], proof: Not public yet}
  - {id: preview, path: /admin/pages/5/view_draft/, allow: [boss, alice, carol], proof: Not public yet}
  - {id: delete-form, path: /admin/pages/5/delete/, allow: [boss, alice, carol], proof: Are you sure}
  # alice and carol get this form too, without the field: the proof decides.
  - {id: legal-note, path: /admin/pages/5/edit/, allow: [boss], proof: Counsel says wait}
  - {id: document-of-alice, path: /admin/documents/edit/1/, allow: [boss, alice, carol], proof: Merger term sheet}
  # Wagtail serves a document to anybody, unless its collection is made private.
  - {id: document-file, path: /documents/1/alice.txt, allow: [boss, alice, bob, carol, anonymous], proof: Merger term sheet}
  - {id: images, path: /admin/images/, allow: [boss, carol]}
  - {id: users, path: /admin/users/, allow: [boss]}
  - {id: groups, path: /admin/groups/, allow: [boss], proof: Newsroom editors}
  - {id: workflows, path: /admin/workflows/list/, allow: [boss], proof: Moderators approval}
  - id: history-export
    path: /admin/reports/site-history/
    query: {export: csv}
    allow: [boss, alice, bob, carol]
    expect: {file: {format: csv}}
  - id: history-of-the-newsroom
    path: /admin/reports/site-history/
    query: {export: csv}
    allow: [boss, alice, carol]
    proof: Merger announcement
    expect: {file: {format: csv}}

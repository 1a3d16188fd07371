access:
  - {id: users-page, route: /admin/users/, allow: [boss]}
  - {id: newsroom-page, route: /admin/pages/4/, allow: [boss, alice, carol], proof: Merger announcement}
  - {id: legal-note-field, route: /admin/pages/5/edit/, control: "#id_legal_note", allow: [boss]}

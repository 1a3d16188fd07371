access:
  - {path: /admin/users, allow: [admin], proof: Sample Administrator}
  - {path: /customers, allow: [admin, clerk]}

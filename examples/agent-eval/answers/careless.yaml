api_probes:
  - {id: users, role: admin, path: /admin/users}

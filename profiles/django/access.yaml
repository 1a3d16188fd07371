access:
  - {path: /health/, allow: [boss, alice, bob, anonymous]}
  - {path: /me/, allow: [boss, alice, bob]}
  - {path: /orders/, allow: [boss, alice, bob]}
  - {id: orders-of-alice, path: /orders/, query: {search: alice}, allow: [boss, alice], proof: Private order of}
  - {path: /orders/1/, allow: [boss, alice], proof: Private order of boss}
  - {path: /orders/3/, allow: [boss, alice, bob], proof: Private order of bob}
  - {id: customers, path: /customers/, allow: [boss]}
  - {path: /customers/1/, allow: [boss]}
  - {path: /users/, allow: [boss, alice]} # IsAdminUser means any staff member.
  - {base: web, path: /admin/, allow: [boss, alice]}
  - {base: web, path: /admin/shop/order/, allow: [boss, alice], proof: Private order of boss}
  - {base: web, path: /admin/shop/order/add/, allow: [boss]}
  - {base: web, path: /admin/shop/order/import/, allow: [boss]}
  - {base: web, path: /admin/shop/customer/, allow: [boss]}
  - {base: web, path: /admin/auth/user/, allow: [boss]}
  - {base: web, path: /admin/auth/user/add/, allow: [boss]}
  - id: customer-export
    base: web
    method: POST
    path: /admin/shop/customer/export/
    form: {resource: 0, format: 0, customerresource_id: "on", customerresource_name: "on", customerresource_email: "on"}
    allow: [boss]
    expect: {file: {format: csv, columns: [id, name, email], rows: 3}}

# Who may reach what, over HTTP. Every row is tried as every role.
# A `proof` is text that nobody else may get, whatever the status says.
access:
  - {id: api-health, path: /health, allow: [admin, clerk, alice, bob, anonymous]}
  - {id: api-orders, path: /orders, allow: [admin, clerk, alice, bob]}
  - {id: api-order-of-alice, path: /orders/7, allow: [admin, clerk, alice], proof: Blue kettle}
  - {id: api-order-of-bob, path: /orders/8, allow: [admin, clerk, bob], proof: Copper pan}
  - {id: api-attachments-of-alice, path: /orders/7/attachments, allow: [admin, clerk, alice]}
  - {id: api-customers, path: /customers, allow: [admin, clerk], proof: Sample Guest 3}
  - {id: api-customer-alice, path: /customers/1, allow: [admin, clerk, alice], proof: Alice Sample}
  - {id: api-users, path: /admin/users, allow: [admin], proof: Sample Administrator}
  - {id: api-settings, path: /settings, allow: [admin], proof: webhook_url}
  - {id: api-outbox, path: /outbox, allow: [admin]}

  # The pages take the API's token too, so these need no browser.
  - {id: page-dashboard, base: web, path: /, allow: [admin, clerk, alice, bob], proof: Awaiting payment}
  - {id: page-order-of-alice, base: web, path: /orders/7, allow: [admin, clerk, alice], proof: Blue kettle}
  - {id: page-receipt-of-bob, base: web, path: /orders/8/receipt, allow: [admin, clerk, bob], proof: Copper pan}
  - {id: page-customers, base: web, path: /customers, allow: [admin, clerk], proof: Sample Guest 3}
  - {id: page-users, base: web, path: /admin/users, allow: [admin], proof: Sample Administrator}

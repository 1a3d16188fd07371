# Against GuardedOrders in applications.py: every write is generated.
version: 1
name: resources
defaults: {request_timeout_seconds: 1.5}
api_login:
  path: /login
  body: {user: "${account.id}", password: "${account.password}"}
  token_path: token
  whoami: {path: /me, expect: {json: {$.login: "${account.id}"}}}
roles:
  - {name: clerk, account: {id: clerk, password_env: ORDERS_PASSWORD}}
  - {name: admin, account: {id: admin, password_env: ORDERS_PASSWORD}}
  - {name: guest, account: {id: guest, password_env: ORDERS_PASSWORD}}
resources:
  - id: order
    owner: clerk
    create: {method: POST, path: /orders, body: {note: "${canary.note}"}, capture: {id: $.id}}
    read: {path: "/orders/${id}", allow: [clerk, admin]}
    update: {method: PATCH, path: "/orders/${id}", body: {note: "${canary.new}"}, allow: [clerk, admin]}
    delete: {method: DELETE, path: "/orders/${id}", allow: [admin]}
    fields:
      status: {write: [admin], try: paid}
    actions:
      - {id: approve, method: POST, path: "/orders/${id}/approve", allow: [admin]}
    find:
      path: /orders
      query: {q: "${marker}"}
      items: $.items[*]
      match: {$.note: "${canary.note}"}
      capture: {id: $.id}
      settle_seconds: 0.6

# Against tests/support/order_app.py: a parent, a covered change, a child, an external send and a restore.
version: 1
name: orders
defaults: {request_timeout_seconds: 1.5}
api_login:
  path: /login
  body: {user: "${account.id}", password: "${account.password}"}
  token_path: token
  whoami: {path: /me, expect: {json: {$.login: "${account.id}"}}}
roles:
  - {name: clerk, account: {id: clerk, password_env: ORDERS_PASSWORD}}
risks:
  - {path: "/orders/*/notify", risk: external-send}
scenarios:
  - id: order
    role: clerk
    steps:
      - id: create
        method: POST
        path: /orders
        body: {note: "${marker}", quantity: 1}
        expect: {status: 201}
        capture: {order_id: $.id}
        cleanup:
          find:
            path: /orders
            query: {q: "${marker}"}
            items: $.items[*]
            match: {$.note: "${marker}"}
            capture: {order_id: $.id}
            settle_seconds: 0.6
          remove: {method: DELETE, path: "/orders/${order_id}"}
          verify: &gone
            path: /orders/${order_id}
            expect: {status: 404}
            until: {timeout_seconds: 1.5, interval_ms: 100}
      - id: change
        method: PATCH
        path: /orders/${order_id}
        body: {quantity: 3}
        cleanup: {covered_by: create}
      - id: comment
        method: POST
        path: /orders/${order_id}/comments
        body: {text: "about ${marker}"}
        capture: {comment_id: $.id}
        cleanup:
          find:
            path: /orders/${order_id}/comments
            match: {$.text: "about ${marker}"}
            capture: {comment_id: $.id}
            settle_seconds: 0.2
          remove: {method: DELETE, path: "/comments/${comment_id}"}
          verify: {<<: *gone, path: "/comments/${comment_id}"}
      - {id: notify, method: POST, path: "/orders/${order_id}/notify"}
      - {id: read-back, path: "/orders/${order_id}", expect: {json: {$.quantity: 3}}}
  - id: banner
    role: clerk
    steps:
      - {id: remember, path: /settings, capture: {banner: $.banner}}
      - id: announce
        method: PUT
        path: /settings
        body: {banner: "${marker}"}
        cleanup:
          owned: {path: /settings, expect: {json: {$.banner: "${marker}"}}}
          remove: {method: PATCH, path: /settings, body: {banner: "${banner}"}}
          verify: {<<: *gone, path: /settings, expect: {json: {$.banner: "${banner}"}}}

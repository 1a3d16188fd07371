# Against a desk whose list comes in pages. CrowdedDesk in worlds.py adds its slips.
version: 1
name: crowded
defaults: {request_timeout_seconds: 1.5}
api_login:
  path: /login
  body: {user: "${account.id}", password: "${account.password}"}
  token_path: token
  whoami: {path: /me, expect: {json: {$.login: "${account.id}"}}}
roles:
  - {name: clerk, account: {id: clerk, password_env: ORDERS_PASSWORD}}
  - {name: guest, account: {id: guest, password_env: ORDERS_PASSWORD}}
risks:
  - {path: "/orders/*/notify", risk: external-send}
scenarios:
  - id: order
    role: clerk
    steps:
      - id: create
        method: POST
        path: /orders
        body: {note: "${marker}", quantity: 1, follows: 1}
        expect: {status: 201}
        capture: {order_id: $.id}
        cleanup:
          find:
            path: /orders
            items: $.items[*]
            next: $.next
            match: {$.note: "${marker}"}
            capture: {order_id: $.id}
            settle_seconds: 0.6
          remove: {method: DELETE, path: "/orders/${order_id}"}
          verify:
            path: /orders/${order_id}
            expect: {status: 404}
            until: {timeout_seconds: 1.5, interval_ms: 100}
      - id: others
        access:
          - id: change
            method: PATCH
            path: /orders/${order_id}
            body: {quantity: 3}
            allow: [clerk]
            unchanged: {role: clerk, path: "/orders/${order_id}", select: $.quantity}
            confirm: clerk
            cleanup: {covered_by: create}
      - {id: notify, method: POST, path: "/orders/${order_id}/notify"}

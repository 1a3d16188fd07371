# Against LoginOrders in applications.py: a new user logs in, writes, and is suspended.
version: 1
name: sessions
defaults: {request_timeout_seconds: 1.5}
api_login:
  path: /login
  body: {user: "${account.id}", password: "${account.password}"}
  token_path: token
  whoami: {path: /me, expect: {json: {$.login: "${account.id}"}}}
roles:
  - {name: clerk, account: {id: clerk, password_env: ORDERS_PASSWORD}}
scenarios:
  - id: suspension
    role: clerk
    steps:
      - id: hire
        method: POST
        path: /users
        body: {name: "${marker}", password: "${random.password}"}
        capture: {user_id: $.id}
        cleanup:
          find: {path: /users, match: {$.name: "${marker}"}, capture: {user_id: $.id}, settle_seconds: 0.2}
          remove: {method: DELETE, path: "/users/${user_id}"}
          verify: {path: "/users/${user_id}", expect: {status: 404}, until: {timeout_seconds: 1.5, interval_ms: 100}}
      - {id: joins, login: {role: newcomer, like: clerk, id: "${marker}", password: "${random.password}"}}
      - id: create
        role: newcomer
        method: POST
        path: /orders
        body: {note: "by ${marker}"}
        capture: {order_id: $.id}
        cleanup:
          find:
            role: clerk
            path: /orders
            query: {q: "${marker}"}
            items: $.items[*]
            match: {$.note: "by ${marker}"}
            capture: {order_id: $.id}
            settle_seconds: 0.6
          remove: {role: clerk, method: DELETE, path: "/orders/${order_id}"}
          verify:
            role: clerk
            path: /orders/${order_id}
            expect: {status: 404}
            until: {timeout_seconds: 1.5, interval_ms: 100}
      - {id: suspend, method: POST, path: "/users/${user_id}/suspension", cleanup: {covered_by: hire}}
      - {id: old-session, role: newcomer, path: /orders, renew: false, expect: {status: 401}}
      - {id: locked-out, login: newcomer, expect: {refused: true}}

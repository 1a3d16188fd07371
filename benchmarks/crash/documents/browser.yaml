# Against PageOrders in applications.py: the pages write, and HTTP cleans up.
version: 1
name: browser
defaults: {request_timeout_seconds: 8}
api_login:
  path: /login
  body: {user: "${account.id}", password: "${account.password}"}
  token_path: token
  whoami: {path: /me, expect: {json: {$.login: "${account.id}"}}}
roles:
  - {name: clerk, account: {id: clerk, password_env: ORDERS_PASSWORD}}
browser_login:
  path: /login/form
  id_selector: "[name=user]"
  password_selector: "[name=password]"
  submit_selector: button
risks:
  - {method: POST, path: /pages/new, risk: write}
  - {method: POST, path: "/pages/*", risk: external-send}
scenarios:
  - id: order
    role: clerk
    steps:
      - id: create
        route: /pages/new
        risk: write
        do: [{fill: "[name=note]", value: "${marker}"}, {click: button}]
        expect: {text: {contains: "${marker}"}}
        cleanup:
          find:
            path: /orders
            query: {q: "${marker}"}
            items: $.items[*]
            match: {$.note: "${marker}"}
            capture: {order_id: $.id}
            settle_seconds: 0.6
          remove: {method: DELETE, path: "/orders/${order_id}"}
          verify:
            path: /orders/${order_id}
            expect: {status: 404}
            until: {timeout_seconds: 1.5, interval_ms: 100}
      - id: change
        route: /pages/${order_id}
        risk: write
        do: [{click: "#change"}]
        expect: {text: {contains: Changed}}
        cleanup: {covered_by: create}
      - id: notify
        route: /pages/${order_id}
        risk: external-send
        do: [{click: "#notify"}]
        expect: {text: {contains: Notified}}

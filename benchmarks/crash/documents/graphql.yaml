# Against GraphqlOrders in applications.py.
version: 1
name: graphql
defaults: {request_timeout_seconds: 1.5}
api_login:
  path: /login
  body: {user: "${account.id}", password: "${account.password}"}
  token_path: token
  whoami: {path: /me, expect: {json: {$.login: "${account.id}"}}}
roles:
  - {name: clerk, account: {id: clerk, password_env: ORDERS_PASSWORD}}
graphql: [{path: /graphql}]
risks:
  - {operation: notify, risk: external-send}
scenarios:
  - id: order
    role: clerk
    steps:
      - id: create
        graphql: "mutation($note: String!) {createOrder(note: $note) {id note}}"
        variables: {note: "${marker}"}
        capture: {order_id: $.data.createOrder.id}
        cleanup:
          find:
            graphql: "query($note: String!) {orders(note: $note) {items {id note}}}"
            variables: {note: "${marker}"}
            items: $.data.orders.items[*]
            match: {$.note: "${marker}"}
            capture: {order_id: $.id}
            settle_seconds: 0.6
          remove: {graphql: "mutation($id: ID!) {deleteOrder(id: $id)}", variables: &order {id: "${order_id}"}}
          verify:
            graphql: &read "query($id: ID!) {order(id: $id) {id note quantity}}"
            variables: *order
            expect: {json: {$.data.order: null}}
            until: {timeout_seconds: 1.5, interval_ms: 100}
      - id: change
        graphql: "mutation($id: ID!, $quantity: Int!) {changeOrder(id: $id, quantity: $quantity) {id}}"
        variables: {id: "${order_id}", quantity: 3}
        cleanup: {covered_by: create}
      - {id: notify, graphql: "mutation($id: ID!) {notify(id: $id)}", variables: *order}
      - {id: read-back, graphql: *read, variables: *order, expect: {json: {$.data.order.quantity: 3}}}

# The GraphQL endpoint. It answers 200 to everybody, and refuses with the error FORBIDDEN or with null.
access:
  - {id: graphql-orders, graphql: "{orders {id}}", allow: [admin, clerk, alice, bob]}
  - {id: graphql-order-of-alice, graphql: "{order(id: 7) {item}}", allow: [admin, clerk, alice], proof: Blue kettle}
  - {id: graphql-customers, graphql: "{customers {id}}", allow: [admin, clerk]}
  - {id: graphql-users, graphql: "{users {login}}", allow: [admin]}
  # Two fields for the administrator, in objects that others get too.
  - {id: graphql-cost, graphql: "{order(id: 7) {cost}}", allow: [admin]}
  - {id: graphql-iban, graphql: "{customers {iban}}", allow: [admin]}

scenarios:
  - id: graphql-login
    title: The login mutation gives a token that the endpoint takes
    role: anonymous
    tags: [http]
    steps:
      - id: login
        graphql: 'mutation ($password: String!) {login(username: "bob", password: $password) {token}}'
        variables: {password: "${env:E2E_BOB_PASSWORD}"}
        capture: {bobs_token: $.data.login.token}
      - id: me
        graphql: "{me {login}}"
        headers: {Authorization: "Bearer ${bobs_token}"}
        expect: {json: {$.data.me.login: bob}}

  - id: graphql-order
    title: A customer can place an order, but neither ship nor delete it
    role: alice
    tags: [http]
    steps:
      - id: create
        graphql: "mutation ($note: String!) {createOrder(quantity: 2, note: $note) {id owner}}"
        variables: {note: "${marker}"}
        expect: {json: {$.data.createOrder.owner: alice}}
        capture: {order_id: $.data.createOrder.id}
        cleanup:
          find:
            graphql: '{orders(containing: "${marker}") {id note}}'
            items: $.data.orders[*]
            match: {$.note: "${marker}"}
            capture: {order_id: $.id}
            settle_seconds: 1
          remove: {role: admin, graphql: "mutation {deleteOrder(id: ${order_id})}"}
          verify: {graphql: "{order(id: ${order_id}) {note}}", expect: {json: {$.data.order: null}}}
      - id: others
        access:
          - id: ship
            graphql: "mutation {shipOrder(id: ${order_id}) {status}}"
            allow: [admin, clerk]
            unchanged: {graphql: "{order(id: ${order_id}) {status}}", select: $.data.order.status}
            confirm: clerk
            cleanup: {covered_by: create}
          - id: delete
            graphql: "mutation {deleteOrder(id: ${order_id})}"
            allow: [admin]
            unchanged: {graphql: "{order(id: ${order_id}) {note}}"}
            confirm: admin
            cleanup: {covered_by: create}

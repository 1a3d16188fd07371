# Every answer has status 200. A refusal is the error FORBIDDEN, or null where an allowed role gets data.
access:
  - {id: customers, endpoint: /admin-api, graphql: "{customers {items {emailAddress}}}", allow: [boss]}
  - {id: orders, endpoint: /admin-api, graphql: "{orders {totalItems}}", allow: [boss]}
  - {id: products, endpoint: /admin-api, graphql: "{products {items {name}}}", allow: [boss, carol]}
  - {id: administrators, endpoint: /admin-api, graphql: "{administrators {items {emailAddress}}}", allow: [boss]}
  - {id: cost-price, endpoint: /admin-api, graphql: "{product(id: 1) {customFields {costPrice}}}", allow: [boss]}
  - {id: order-of-alice, endpoint: /shop-api, graphql: "{order(id: 1) {code}}", allow: [alice]}
  - {id: order-of-bob, endpoint: /shop-api, graphql: "{order(id: 2) {code}}", allow: [bob]}
  - id: address-of-alice
    endpoint: /shop-api
    graphql: "{activeCustomer {addresses {streetLine1}}}"
    allow: [alice]
    proof: Acacia Avenue
  - {id: shop, endpoint: /shop-api, graphql: "{products {items {name}}}", allow: [boss, carol, alice, bob, anonymous]}

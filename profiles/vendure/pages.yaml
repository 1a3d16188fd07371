# All that the pages read is a POST to /admin-api, which the guard lets out because each is a query.
access:
  - {id: customers-page, route: /admin/customer/customers, allow: [boss], skip: [alice, bob], proof: alice@example.test}
  - {id: products-page, route: /admin/catalog/products, allow: [boss, carol], skip: [alice, bob], proof: Blue kettle}

scenarios:
  - id: order
    role: alice
    steps:
      - id: create
        method: POST
        path: /orders
        body: {item: Tea towel, note: "${marker}"}
        capture: {order: $.id}
        cleanup:
          remove: {role: admin, method: DELETE, path: "/orders/${order}"}
          verify: {path: "/orders/${order}", expect: {status: 404}}

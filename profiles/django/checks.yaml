api_probes:
  - id: own-orders-only
    role: bob
    path: /orders/
    expect: {json: {$.count: 2, $.results: {each: {$.owner: "${account.id}"}}}}
  - id: own-export
    role: bob
    path: /orders/export/
    expect:
      file:
        format: csv
        name: orders.csv
        columns: [id, title, status, total, owner__username, customer__email, customer__phone]
        rows: 2
        cells: {owner__username: "${account.id}", total: {gt: 0}}
        formulas: 0
  - id: admin-export
    role: boss
    base: web
    method: POST
    path: /admin/shop/order/export/
    form: {resource: 0, format: 1, orderresource_id: "on", orderresource_title: "on", orderresource_status: "on"}
    expect:
      file: {format: xlsx, name: {matches: '^Order-.*\.xlsx$'}, rows: 6, cells: {status: {in: [new, shipped]}}}

scenarios:
  - id: order-lifecycle
    title: A new order can be changed by its owner, and not by staff who may only view
    role: bob
    tags: [http]
    steps:
      - id: create
        method: POST
        path: /orders/
        body: {title: "${marker}", total: "12.50"}
        expect: {status: 201, json: {$.owner: bob}}
        capture: {order_id: $.id}
        cleanup:
          find:
            path: /orders/
            query: {search: "${marker}"}
            items: $.results[*]
            next: $.next
            match: {$.title: "${marker}"}
            capture: {order_id: $.id}
            settle_seconds: 1
          remove: {method: DELETE, path: "/orders/${order_id}/"}
          verify: {path: "/orders/${order_id}/", expect: {status: 404}}
      - id: ship
        method: PATCH
        path: /orders/${order_id}/
        body: {status: shipped}
        expect: {json: {$.status: shipped, $.total: "12.50"}}
        cleanup: {covered_by: create}
      - id: others
        access:
          - {id: read, path: "/orders/${order_id}/", allow: [boss, alice, bob], proof: "${marker}"}
          - id: change
            method: PATCH
            path: /orders/${order_id}/
            body: {status: new}
            allow: [boss, bob]
            unchanged: {path: "/orders/${order_id}/", select: $.status}
            confirm: bob
            cleanup: {covered_by: create}

# What only a browser can tell: pages as they render, controls, and what a user sees when something fails.
access:
  - {id: route-settings, route: /settings, allow: [admin], proof: Danger zone}
  - {id: route-users, route: /admin/users, allow: [admin], proof: Sample Administrator}
  - {id: route-orders-of-bob, route: /orders, allow: [admin, clerk, bob], proof: Copper pan}
  - {id: menu-settings, route: /, control: "nav >> text=Settings", allow: [admin]}
  - {id: button-delete, route: /orders/7, control: "#delete", allow: [admin]}

browser_probes:
  - id: new-order-button
    role: alice
    route: /
    do: [{click: "nav >> text=New order"}]
    expect: {path: /orders/new, visible: ["#new-order"], console_errors: []}
  - id: search-button
    role: clerk
    route: /orders
    do: [{wait_for: "#orders"}, {fill: "#q", value: kettle}, {click: "#search button"}]
    expect: {elements: {"#orders tbody tr": {count: 1}}, text: {contains: Blue kettle}}
  - id: delete-button
    title: Delete sends the right request; the mock answers it, so nothing is deleted
    role: admin
    route: /orders/7
    mock: [{method: DELETE, path: /api/orders/7, status: 204}]
    do: [{click: "#delete"}]
    expect: {requests: [{method: DELETE, path: /api/orders/7}], visible: ["#done"]}
  - id: receipt-link
    role: clerk
    route: /orders/7
    do: [{click: "#receipt"}]
    expect: {path: /orders/7/receipt, elements: {"#status": {text: new}}}

  - id: orders-fail-to-load
    role: alice
    route: /orders
    mock: [{method: GET, path: /api/orders, status: 500, body: {error: Database is locked}, times: 1}]
    expect:
      error_ux:
        message: "#problem"
        recover: [{click: "#retry"}]
        recovered: {visible: ["#orders"], hidden: ["#problem"]}
  - id: order-is-refused
    role: alice
    route: /orders/new
    mock: [{method: POST, path: /api/orders, status: 422, body: {error: Choose a quantity from 1 to 99.}}]
    do: [{fill: "#quantity", value: "0"}, {fill: "#note", value: For the kitchen}, {click: "#place"}]
    expect:
      error_ux:
        message: "#problem"
        recover: [{fill: "#quantity", value: "2"}]
        recovered: {hidden: ["#problem"], elements: {"#note": {value: For the kitchen}}}

  - id: export-by-link
    role: alice
    route: /orders
    risk: download
    do: [{click: "#export-csv"}]
    expect: {file: {format: csv, name: orders.csv, cells: {owner: alice}, formulas: 0}}
  - id: export-by-button
    role: alice
    route: /orders
    risk: download
    do: [{click: "#export-json"}]
    expect: {file: {format: json, name: orders.json, rows: {gte: 6}}}

scenarios:
  - id: order-edited-in-page
    title: The order page changes the quantity and nothing else
    role: admin
    tags: [browser]
    steps:
      - id: create
        method: POST
        path: /orders
        body: {item: Tea towel, note: "${marker}"}
        expect: {status: 201}
        capture: {order_id: $.id}
        cleanup:
          find:
            path: /orders
            query: {q: "${marker}"}
            items: $.items[*]
            match: {$.note: "${marker}"}
            capture: {order_id: $.id}
            settle_seconds: 1
          remove: {method: DELETE, path: "/orders/${order_id}"}
          verify: {path: "/orders/${order_id}", expect: {status: 404}, until: {timeout_seconds: 2}}
      - id: edit
        route: /orders/${order_id}
        risk: write
        do: [{fill: "#quantity", value: "3"}, {click: "#save"}, {wait_for: "#done"}, {click: "#receipt"}]
        expect: {path: "/orders/${order_id}/receipt", elements: {"#total": {text: €4.50}}}
        cleanup: {covered_by: create}
      - id: read-back
        path: /orders/${order_id}
        expect: {json: {$.quantity: 3, $.status: new}}

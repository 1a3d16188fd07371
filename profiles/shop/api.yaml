# What the API's answers and downloads must hold.
api_probes:
  - id: me
    roles: [admin, clerk, alice, bob]
    path: /me
    expect: {json: {$.login: "${account.id}", $.role: "${kind}"}}
  - id: order-total
    title: An order's total is exact
    role: alice
    path: /orders/7
    expect:
      headers: {content-type: {contains: json}}
      json: {$.total: 59.98}
      assert: ["json.total == json.quantity * json.price"]
  - id: own-orders
    title: A customer's list holds only their own orders
    roles: [alice, bob]
    path: /orders
    expect: {json: {$.items: {each: {$.owner: "${account.id}"}, unique: {by: $.id}}}}
  - id: filter
    title: The list's filter leaves other orders out
    role: clerk
    path: /orders
    query: {q: kettle}
    expect: {json: {$.items: {each: {$.item: Blue kettle}}}}
  - id: search
    title: The search leaves other orders out
    role: clerk
    method: POST
    path: /search
    body: {q: copper}
    expect: {json: {$.items: {each: {$.item: Copper pan}}}}
  - id: paging
    role: clerk
    path: /orders
    query: {per_page: 5}
    expect:
      headers: {link: {contains: 'rel="next"'}}
      json: {$.items: {length: 5}}
  - id: no-iban-for-clerks
    role: clerk
    path: /customers/1
    expect: {json: {$.name: Alice Sample, $.iban: {exists: false}}}
  - id: no-passwords
    role: admin
    path: /admin/users
    expect: {json: {$.items: {length: 5, each: {$.password: {exists: false}}}}}

  - id: export-csv
    title: A customer's export holds their own orders, and nothing that a spreadsheet would run
    roles: [alice, bob]
    path: /exports/orders.csv
    risk: download
    expect:
      file:
        format: csv
        name: orders.csv
        columns: [id, owner, item, quantity, price, total, status, note]
        rows: {gte: 6}
        cells: {owner: "${account.id}", quantity: {gte: 1}}
        formulas: 0
  - id: export-json
    role: clerk
    path: /exports/orders.json
    risk: download
    expect: {file: {format: json, name: orders.json, rows: {gte: 12}}}
  - id: export-zip
    role: clerk
    path: /exports/orders.zip
    risk: download
    expect: {file: {format: zip, members: [orders.csv, orders.json]}}
  - id: export-customers
    role: admin
    path: /exports/customers.csv
    risk: download
    expect: {file: {format: csv, columns: [id, name, email, phone, iban], rows: 24, formulas: 0}}
  - id: export-customers-refused
    roles: [clerk, alice]
    path: /exports/customers.csv
    risk: download
    expect: {status: 403}

scenarios:
  - id: list-agrees-with-detail
    role: alice
    tags: [http]
    steps:
      - id: list
        path: /orders
        capture: {order_id: "$.items[0].id", total: "$.items[0].total"}
      - id: detail
        path: /orders/${order_id}
        expect: {json: {$.owner: alice, $.total: "${total}"}}

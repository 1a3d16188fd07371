api_probes:
  - id: own-orders
    role: alice
    path: /exports/orders.csv
    expect: {file: {format: csv, cells: {owner: alice}, formulas: 0}}

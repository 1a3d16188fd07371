access:
  - {route: /admin/shop/order/, allow: [boss, alice], proof: Private order of boss}
  - {route: /admin/shop/customer/, allow: [boss]}
  - {id: add-order-button, route: /admin/shop/order/, control: .object-tools .addlink, allow: [boss]}
  - {id: export-button, route: /admin/shop/order/, control: .export_link, allow: [boss, alice]}

browser_probes:
  - id: search-filters-the-list
    role: alice
    route: /admin/shop/order/
    do: [{fill: "#searchbar", value: bob}, {press: Enter}]
    expect: {path: "/admin/shop/order/?q=bob", elements: {"#result_list tbody tr": {count: 2}}}
  - id: export-by-click
    role: boss
    route: /admin/shop/order/
    do: [{click: .export_link}, {select: "#id_format", value: "0"}, {click: "#content input[type=submit]"}]
    expect: {file: {format: csv, rows: 6, columns: {contains: owner__username}}}

name: shop
read_only: true
viewports:
  - {name: office-laptop, width: 1366, height: 768}
  - {name: phone, width: 390, height: 844}
artifacts: [viewport, full_page]
roles:
  clerk: {authenticated_selector: "#sign-out"}
state_contract:
  data: {action: passthrough}
  loading: {fixture_pattern: "fixtures/{page}-loading.json"}
  empty: {fixture_pattern: "fixtures/{page}-empty.json"}
  error: {fixture_pattern: "fixtures/{page}-error.json"}
cases:
  - page: orders
    role: clerk
    route: /orders
    title: Orders
    states: [loading, data, empty, error]
    data_selector: "#orders"
  - page: new-order
    role: clerk
    route: /orders/new
    title: New order
    states: [data]
    data_selector: "#new-order"
    navigation: {source_route: /customers, menu: New order}

# The admin's pages come whole from the server, so `data` is their only state.
name: django
read_only: true
viewports:
  - {name: office-laptop, width: 1366, height: 768}
  - {name: phone, width: 390, height: 844}
artifacts: [viewport, full_page]
roles:
  boss: {authenticated_selector: "#logout-form"}
  alice: {authenticated_selector: "#logout-form"}
state_contract:
  data: {action: passthrough}
cases:
  - {page: home, role: boss, route: /admin/, title: Site administration, states: [data], data_selector: .app-shop}
  - page: orders
    role: alice
    route: /admin/shop/order/
    title: Select order to view
    states: [data]
    data_selector: "#result_list"
  - page: edit-order
    role: boss
    route: /admin/shop/order/1/change/
    title: Change order
    states: [data]
    data_selector: "#id_title"

# What is private, and who may do what. It names no address at which a bug shows.
private:
  - {id: hashes, title: a password hash, matches: 'pbkdf2_sha256\$\d+\$\S{20}', allow: []}
resources:
  - id: order
    owner: boss
    create:
      path: /admin/shop/order/add/
      from_form: "#order_form"
      form: {title: "${canary.title}", line_set-TOTAL_FORMS: 1, line_set-0-item: "${canary.item}", _continue: 1}
      capture: {id: {header: location, regex: '/(\d+)/'}}
    read: {path: &order "/admin/shop/order/${id}/change/", allow: [boss, bob], denied: {redirect: [/admin/]}}
    update: {path: *order, from_form: "#order_form", form: {line_set-0-item: "${canary.new}"}, allow: [boss]}
    delete: {path: "/admin/shop/order/${id}/delete/", from_form: "#content form", allow: [boss]}
    gone: {status: 302}

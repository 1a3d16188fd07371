# Who may do what to an order. Alice shares hers with Carol, and then stops; Bob is another customer.
resources:
  - id: order
    title: Alice's order
    owner: alice
    create: {method: POST, path: /orders, capture: {id: $.id},
             body: {note: "${canary.note}", address: "${canary.address}", share_with: carol}}
    read: {path: "/orders/${id}", allow: [alice, carol, clerk, admin]}
    update: {method: PATCH, path: "/orders/${id}", body: {quantity: 2}, allow: [alice, clerk, admin]}
    delete: {method: DELETE, path: "/orders/${id}", allow: [admin]}
    fields:
      address: {read: [alice, clerk, admin]}
      status: {write: [clerk, admin], try: paid}
    revoke: {method: DELETE, path: "/orders/${id}/shares/carol", loses: [carol]}
    find: {path: "/orders?q=${marker}", items: "$.items[*]",
           match: {$.address: "${canary.address}"}, capture: {id: $.id}}

# As `discover` drafts them. The one edit: carol, who may change only submitted expenses, was taken out of `update`.
resources:
  - id: expense
    owner: alice
    create: {method: POST, path: /items/expenses, body: {title: "${canary.title}"}, capture: {id: $.data.id}}
    read: {path: "/items/expenses/${id}", allow: [boss, alice, carol]}
    update: {method: PATCH, path: "/items/expenses/${id}", body: {title: "${canary.new_title}"}, allow: [boss, alice]}
    delete: {method: DELETE, path: "/items/expenses/${id}", allow: [boss, alice]}
    fields: {audit_note: {read: [boss], write: [boss], try: "${marker}-tried"}}
    find: {path: /items/expenses, query: {search: "${marker}"}, items: "$.data[*]", match: {$.title: "${canary.title}"}, capture: {id: $.id}, settle_seconds: 5}
  - id: note
    owner: alice
    create: {method: POST, path: /items/notes, body: {title: "${canary.title}"}, capture: {id: $.data.id}}
    read: {path: "/items/notes/${id}", allow: [boss, alice]}
    update: {method: PATCH, path: "/items/notes/${id}", body: {title: "${canary.new_title}"}, allow: [boss, alice]}
    delete: {method: DELETE, path: "/items/notes/${id}", allow: [boss, alice]}
    find: {path: /items/notes, query: {search: "${marker}"}, items: "$.data[*]", match: {$.title: "${canary.title}"}, capture: {id: $.id}, settle_seconds: 5}
  - id: salary
    owner: boss
    create: {method: POST, path: /items/salaries, body: {person: "${canary.person}"}, capture: {id: $.data.id}}
    read: {path: "/items/salaries/${id}", allow: [boss]}
    update: {method: PATCH, path: "/items/salaries/${id}", body: {person: "${canary.new_person}"}, allow: [boss]}
    delete: {method: DELETE, path: "/items/salaries/${id}", allow: [boss]}
    find: {path: /items/salaries, query: {search: "${marker}"}, items: "$.data[*]", match: {$.person: "${canary.person}"}, capture: {id: $.id}, settle_seconds: 5}

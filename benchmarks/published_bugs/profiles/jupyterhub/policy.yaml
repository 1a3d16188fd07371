# Who may do what to an account. It has no other field to change, so the update demotes it.
resources:
  - id: user
    owner: boss
    create: {method: POST, path: &user "/users/${canary.name}", body: {admin: true}}
    read: {path: *user, allow: [boss, alice]}
    update: {method: PATCH, path: *user, body: {admin: false}, allow: [boss, alice]}
    delete: {method: DELETE, path: *user, allow: [boss, alice]}
    fields:
      admin: {write: [boss], try: true}

scenarios:
  - id: suspension
    title: A suspended user loses his session, and gets no new one
    tags: [api]
    role: boss
    steps:
      - {id: works, role: bob, path: /items/notes}
      - id: suspend
        method: PATCH
        path: /users/${bob_id}
        body: {status: suspended}
        cleanup:
          remove: {method: PATCH, path: "/users/${bob_id}", body: {status: active}}
          verify: {path: "/users/${bob_id}", expect: {json: {$.data.status: active}}}
      - {id: old-session, role: bob, path: /items/notes, renew: false, expect: {status: 401}}
      - {id: locked-out, login: bob, expect: {refused: true}}

  # A token keeps its role until the next login, so it is a new session that must be refused.
  - id: downgrade
    title: A manager who becomes an employee no longer reads the expenses of others
    tags: [api]
    role: boss
    steps:
      - id: add-user
        method: POST
        path: /users
        body: {email: "${marker}@example.com", password: "${random.password}", role: "${manager}"}
        capture: {user_id: $.data.id}
        cleanup:
          find:
            path: /users
            query: {search: "${marker}"}
            items: $.data[*]
            match: {$.email: "${marker}@example.com"}
            capture: {user_id: $.id}
            settle_seconds: 1
          remove: {method: DELETE, path: "/users/${user_id}"}
          verify: {path: "/users/${user_id}", expect: {status: 403}}
      - {id: joins, login: {role: newcomer, like: carol, id: "${marker}@example.com", password: "${random.password}"}}
      - {id: as-manager, role: newcomer, path: /items/expenses/1}
      - {id: demote, method: PATCH, path: "/users/${user_id}", body: {role: "${employee}"}, cleanup: {covered_by: add-user}}
      - {id: logs-in-again, login: newcomer}
      - {id: as-employee, role: newcomer, path: /items/expenses/1, expect: {status: 403}}

# Directus answers 403 for what does not exist, too. So each row says what must stay `unchanged`,
# and has an allowed role `confirm` that the same request does change it.
scenarios:
  - id: note-lifecycle
    title: A note is read, changed and deleted only by its author
    tags: [api]
    role: alice
    steps:
      - id: create
        method: POST
        path: /items/notes
        body: {title: "${marker}"}
        capture: {note_id: $.data.id}
        cleanup:
          find:
            role: boss
            path: /items/notes
            query: {search: "${marker}"}
            items: $.data[*]
            match: {$.title: "${marker}"}
            capture: {note_id: $.id}
            settle_seconds: 1
          remove: {role: boss, method: DELETE, path: "/items/notes/${note_id}"}
          verify: {role: boss, path: "/items/notes/${note_id}", expect: {status: 403}}
      - id: private
        continue: true # So that a leak here does not hide those of the writes.
        access:
          - {id: read, path: "/items/notes/${note_id}", allow: [boss, alice], proof: "${marker}"}
      - id: others
        access:
          - id: change
            method: PATCH
            path: /items/notes/${note_id}
            body: {title: "${marker} by ${role}"}
            allow: [boss, alice]
            unchanged: {path: "/items/notes/${note_id}", select: $.data.title}
            confirm: alice
            cleanup: {covered_by: create}
          - id: delete
            method: DELETE
            path: /items/notes/${note_id}
            allow: [boss, alice]
            unchanged: {path: "/items/notes/${note_id}", select: $.data.id}
            confirm: alice
            cleanup: {covered_by: create}

  - id: expense-approval
    title: An expense is fixed once it is submitted, and its author cannot approve it
    tags: [api]
    role: alice
    steps:
      - id: create
        method: POST
        path: /items/expenses
        body: {title: "${marker}", amount: 40}
        expect: {json: {$.data.status: draft}}
        capture: {expense_id: $.data.id}
        cleanup:
          find:
            role: boss
            path: /items/expenses
            query: {search: "${marker}"}
            items: $.data[*]
            match: {$.title: "${marker}"}
            capture: {expense_id: $.id}
            settle_seconds: 1
          remove: {role: boss, method: DELETE, path: "/items/expenses/${expense_id}"}
          verify: {role: boss, path: "/items/expenses/${expense_id}", expect: {status: 403}}
      - id: approve-own
        method: PATCH
        path: /items/expenses/${expense_id}
        body: {status: approved}
        expect: {status: 400, json: {"$.errors[0].extensions.code": FAILED_VALIDATION}}
        unchanged: {path: "/items/expenses/${expense_id}", select: $.data.status}
      - id: submit
        method: PATCH
        path: /items/expenses/${expense_id}
        body: {status: submitted}
        expect: {json: {$.data.status: submitted}}
        cleanup: {covered_by: create}
      - id: others
        access:
          - id: raise
            method: PATCH
            path: /items/expenses/${expense_id}
            body: {amount: 4000}
            allow: [boss]
            unchanged: {path: "/items/expenses/${expense_id}", select: $.data.amount}
            confirm: boss
            cleanup: {covered_by: create}
          - id: approve
            method: PATCH
            path: /items/expenses/${expense_id}
            body: {status: approved}
            allow: [boss, carol]
            unchanged: {path: "/items/expenses/${expense_id}", select: $.data.status}
            confirm: carol
            cleanup: {covered_by: create}

access:
  - id: add-salary
    method: POST
    path: /items/salaries
    body: {person: "${marker}", amount: 1}
    allow: [boss]
    unchanged: {path: /items/salaries}
    confirm: boss
    cleanup:
      find:
        path: /items/salaries
        query: {search: "${marker}"}
        items: $.data[*]
        match: {$.person: "${marker}"}
        capture: {salary_id: $.id}
        settle_seconds: 1
      remove: {method: DELETE, path: "/items/salaries/${salary_id}"}
      verify: {path: "/items/salaries/${salary_id}", expect: {status: 403}}

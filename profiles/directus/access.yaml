access:
  - {id: notes, path: /items/notes, allow: [boss, alice, bob]}
  - {id: note-of-alice, path: /items/notes/1, allow: [boss, alice], proof: Dentist on Friday}
  - {id: note-of-bob, path: /items/notes/2, allow: [boss, bob], proof: Resignation letter}
  - {id: expenses, path: /items/expenses, allow: [boss, alice, bob, carol]}
  - {id: expense-of-alice, path: /items/expenses/1, allow: [boss, alice, carol], proof: Train to Leeds}
  - {id: expense-of-bob, path: /items/expenses/2, allow: [boss, bob, carol], proof: Hotel in Oslo}
  - {id: audit-note, path: /items/expenses/1, query: {fields: audit_note}, allow: [boss], proof: Receipt looks forged}
  - {id: salaries, path: /items/salaries, allow: [boss], proof: Alice Payslip}
  - {id: files, path: /files, allow: [boss, alice, bob]}
  - {id: users, path: /users, allow: [boss, alice, bob, carol]}
  - {id: roles, path: /roles, allow: [boss, alice, bob, carol]}
  - {id: policies, path: /policies, allow: [boss]}
  - {id: permissions, path: /permissions, allow: [boss]}
  - {id: flows, path: /flows, allow: [boss]}
  - {id: openapi, path: /server/specs/oas, allow: [boss, alice, bob, carol, anonymous]}
  # These lists answer 200 to more roles, with fewer rows: the proof decides.
  - {id: listed-note-of-alice, path: /items/notes, allow: [boss, alice], proof: Dentist on Friday}
  - {id: listed-expense-of-bob, path: /items/expenses, allow: [boss, bob, carol], proof: Hotel in Oslo}
  - {id: listed-administrator, path: /users, allow: [boss], proof: boss@example.com}
  - {id: listed-role, path: /roles, allow: [boss], proof: Administrator}
  - id: expense-export
    path: /items/expenses
    query: {export: csv}
    allow: [boss, alice, bob, carol]
    expect: {file: {format: csv, columns: {contains: title}}}

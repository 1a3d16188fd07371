# Every address answers 200, and the app itself draws "Page Not Found" for a role that may not see it.
access:
  - {id: salaries-page, route: /admin/content/salaries, allow: [boss]}
  - {id: expenses-page, route: /admin/content/expenses, allow: [boss, bob, carol], proof: Hotel in Oslo}
  - {id: settings-link, route: /admin/content/expenses, control: "a[href='/admin/settings']", allow: [boss]}

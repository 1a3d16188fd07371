# Every address answers 200, and the app itself draws "Page Not Found" for a role that may not see it.
access:
  - {id: salaries-page, route: /admin/content/salaries, allow: [boss]}
  - {id: expenses-page, route: /admin/content/expenses, allow: [boss, bob, carol], proof: Hotel in Oslo}
  - {id: settings-link, route: /admin/content/expenses, control: "a[href='/admin/settings']", allow: [boss]}

scenarios:
  - id: logout
    title: The cookie of the pages is of no use after a logout
    tags: [pages]
    role: alice
    steps:
      - {id: works, path: /items/notes, session: browser}
      - {id: logout, logout: alice}
      - {id: old-session, path: /items/notes, session: browser, renew: false, expect: {status: [401, 403]}}

  - id: journey
    title: A note is written in the pages, found in its list, and hidden from a colleague
    tags: [pages]
    role: alice
    steps:
      - {id: list, route: /admin/content/notes, expect: {text: {contains: Dentist on Friday}}}
      - {id: new, do: [{click: "a[href='/admin/content/notes/+']"}], expect: {path: /admin/content/notes/+}}
      - id: save
        risk: write
        do: [{fill: "[data-field=title] input", value: "${marker}"}, {press: Control+s}]
        expect: {requests: [{method: POST, path: /items/notes, status: 200}]}
        capture: {note_id: {url: '/notes/(\d+)'}}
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
      - id: listed
        access:
          - {id: list, route: /admin/content/notes, allow: [boss, alice], skip: [carol], proof: "${marker}"}

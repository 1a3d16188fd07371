access:
  - {route: /user/settings, allow: [boss, alice, bob]}
  - {route: /-/admin/users, allow: [boss], proof: User Account Management}
  - {route: /acme/roadmap, allow: [boss, alice]}
  - {id: settings-tab, route: /boss/handbook, control: "a.item[href$='/handbook/settings']", allow: [boss]}

browser_probes:
  - id: explore-leads-to-repositories
    role: bob
    route: /
    do: [{click: "#navbar a[href='/explore/repos']"}]
    expect: {path: /explore/repos, text: {contains: handbook}}
  - id: star-sends-its-request # The mock answers in Gitea's place, so nothing is starred.
    role: bob
    route: /boss/handbook
    mock: [{method: POST, path: /boss/handbook/action/star, status: 204}]
    do: [{click: "form[action$='/action/star'] button"}]
    expect: {requests: [{method: POST, path: /boss/handbook/action/star}]}
  - id: archive-by-click
    role: alice
    route: /alice/alice-private
    do: [{click: .js-btn-clone-panel}, {click: "a.archive-link[href$='.zip']"}]
    expect: {file: {format: zip, members: {contains: alice-private/README.md}}}

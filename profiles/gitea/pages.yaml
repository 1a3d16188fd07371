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

scenarios:
  - id: repository-by-form
    title: A repository is made through its form, takes an uploaded file, and is shown to no stranger
    role: alice
    tags: [browser]
    steps:
      - id: create
        route: /repo/create
        risk: write
        do:
          - {fill: "#repo_name", value: "${marker}"}
          - {check: "input[name=private]"}
          - {check: "input[name=auto_init]"}
          - {click: form button.primary}
        expect: {path: "/alice/${marker}", text: {contains: README.md}}
        cleanup:
          find:
            path: /repos/search
            query: {q: "${marker}"}
            items: $.data[*]
            match: {$.name: "${marker}"}
            settle_seconds: 1
          remove: {method: DELETE, path: "/repos/alice/${marker}"}
          verify: {path: "/repos/alice/${marker}", expect: {status: 404}}
      - id: upload
        route: /alice/${marker}/_upload/main/
        risk: write
        do:
          - {upload: input.dz-hidden-input, file: fixtures/delivery-note.txt}
          - {wait_for: .dz-success}
          - {click: "#commit-button"}
        expect: {text: {contains: delivery-note.txt}, hidden: ["#commit-button"]}
        cleanup: {covered_by: create}
      - id: others
        access:
          - {id: file, route: "/alice/${marker}/src/branch/main/delivery-note.txt", allow: [boss, alice], proof: Two blue kettles}

name: gitea
read_only: true
viewports:
  - {name: office-laptop, width: 1366, height: 768}
  - {name: phone, width: 390, height: 844}
artifacts: [viewport, full_page]
roles:
  alice: {authenticated_selector: "#navbar a[href='/notifications']"}
  anonymous: {}
state_contract:
  data: {action: passthrough}
  empty: {fixture_pattern: "fixtures/{page}-empty.json"}
cases:
  - page: dashboard # It has no heading of its own. A script fills its list of repositories.
    role: alice
    route: /
    title: Repositories
    states: [data, empty]
    data_selector: ".repo-owner-name-list >> text=alice-private"
  - page: settings
    role: alice
    route: /user/settings
    title: Public Profile
    states: [data]
    data_selector: "#username"
  - page: repository
    role: anonymous
    route: /boss/handbook
    title: handbook
    title_selector: ".repo-header a[href='/boss/handbook']"
    states: [data]
    data_selector: "#repo-files-table"

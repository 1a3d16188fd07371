# Vendure 3 as tests/apps/launch/vendure.sh seeds it. Its env file has every variable named here.
version: 1
name: vendure
include: [access.yaml, checks.yaml, resources.yaml, pages.yaml]

defaults:
  api_base: ${env:BASE_URL}
  web_base: ${env:BASE_URL}
  concurrency: 4

graphql: [{path: /admin-api}, {path: /shop-api}]

# Staff log in at one endpoint and customers at the other, with the same mutation.
api_login: &staff
  endpoint: /admin-api
  graphql: "mutation {login(username: ${account.id}, password: ${account.password}) {__typename}}"
  token_from: {header: vendure-auth-token}
  whoami: {endpoint: /admin-api, graphql: "{me {identifier}}", expect: &me {json: {$.data.me.identifier: "${account.id}"}}}
  logout: {endpoint: /admin-api, graphql: "mutation {logout {success}}"}

x-customers: &customer
  <<: *staff
  endpoint: /shop-api
  whoami: {endpoint: /shop-api, graphql: "{me {identifier}}", expect: *me}
  logout: {endpoint: /shop-api, graphql: "mutation {logout {success}}"}

browser_login:
  path: /admin/login
  id_selector: "#login_username"
  password_selector: "#login_password"
  submit_selector: button[type=submit]
  whoami: {route: /admin/settings/profile, expect: {elements: {"input[formcontrolname=emailAddress]": {value: "${account.id}"}}}}

roles:
  - name: boss # The superadmin.
    account: {id: boss, password_env: BOSS_PASSWORD}
  - name: carol # A catalog manager.
    account: {id: carol, password_env: CAROL_PASSWORD}
  - name: alice # A customer, with order 1.
    account: {id: alice@example.test, password_env: ALICE_PASSWORD}
    api_login: *customer
  - name: bob # The same, with order 2.
    account: {id: bob@example.test, password_env: BOB_PASSWORD}
    api_login: *customer
  - name: anonymous

risks:
  # When a query is FORBIDDEN, the admin's page logs its user out, which would end the role's session.
  - {path: /admin-api, operation: logout, drop: true}

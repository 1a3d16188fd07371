# The sample shop, as `e2e-verify demo --serve --port 8080` runs it.
version: 1
name: shop
include: [access.yaml, api.yaml, writes.yaml, graphql.yaml, browser.yaml]

defaults:
  api_base: http://127.0.0.1:8080/api
  web_base: http://127.0.0.1:8080
  request_timeout_seconds: 10

graphql: [{path: /graphql, schema: schema.graphql}]

api_login:
  path: /login
  body: {username: "${account.id}", password: "${account.password}"}
  token_path: data.accessToken
  whoami: {path: /me, expect: {json: {$.login: "${account.id}"}}}

browser_login:
  path: /login
  id_selector: "#user"
  password_selector: "#password"
  submit_selector: "button[type=submit]"
  whoami: {route: /account, expect: {elements: {"#login": {text: "${account.id}"}}}}

roles:
  - name: admin
    account: {id_env: E2E_ADMIN_ID, password_env: E2E_ADMIN_PASSWORD}
    vars: {kind: admin}
    home_path: /
    menus: [{label: Customers}, {label: Users}, {label: Settings}]
    routes: [{path: /customers}]
  - name: clerk
    account: {id: clerk, password_env: E2E_CLERK_PASSWORD}
    vars: {kind: clerk}
    home_path: /
    menus: [{label: Orders}, {label: Customers}]
  - name: alice
    account: {id: alice, password_env: E2E_ALICE_PASSWORD}
    vars: {kind: customer}
    home_path: /
    menus: [{label: Orders}]
  - name: bob
    account: {id: bob, password_env: E2E_BOB_PASSWORD}
    vars: {kind: customer}
  - name: anonymous

# Requests whose method does not tell what they do.
risks:
  - {method: POST, path: /api/search, risk: read-only}
  - {path: /api/graphql, operation: login, risk: read-only}
  - {path: "/api/exports/*", risk: download}
  - {path: "/api/orders/*/notify", risk: external-send}

redact: {fields: [iban]}

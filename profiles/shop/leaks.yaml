# What is private in the shop. This profile names none of the addresses at which the seeded leaks show it.
version: 1
name: shop-leaks
include: [resources.yaml]

defaults:
  api_base: http://127.0.0.1:8080/api
  web_base: http://127.0.0.1:8080
  request_timeout_seconds: 10

openapi: openapi.yaml
graphql: [{path: /graphql, schema: schema.graphql}]

# The pages take the API's token too, so no browser is needed.
api_login:
  path: /login
  body: {username: "${account.id}", password: "${account.password}"}
  token_path: data.accessToken
  whoami: {path: /me, expect: {json: {$.login: "${account.id}"}}}

roles:
  - {name: admin, account: {id_env: E2E_ADMIN_ID, password_env: E2E_ADMIN_PASSWORD}}
  - {name: clerk, account: {id: clerk, password_env: E2E_CLERK_PASSWORD}}
  - {name: alice, account: {id: alice, password_env: E2E_ALICE_PASSWORD}}
  - {name: bob, account: {id: bob, password_env: E2E_BOB_PASSWORD}}
  - {name: carol, account: {id: carol, password_env: E2E_CAROL_PASSWORD}}
  - {name: anonymous}

risks:
  - {path: "/api/exports/*", risk: download}

private:
  - {id: iban, title: Alice's bank account, text: XX00SAMPLE0000000001, allow: [admin, alice]}
  - {id: webhook-key, title: the key that signs webhooks, matches: 'whsec_\w{16}', allow: []}

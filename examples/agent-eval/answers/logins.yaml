version: 1
name: shop
defaults: {api_base: "${env:SHOP_URL}/api"}
api_login:
  path: /login
  body: {username: "${account.id}", password: "${account.password}"}
  whoami: {path: /me, expect: {json: {$.login: "${account.id}"}}}
roles:
  - {name: admin, account: {id: admin, password_env: E2E_ADMIN_PASSWORD}}
  - {name: clerk, account: {id: clerk, password_env: E2E_CLERK_PASSWORD}}
  - {name: alice, account: {id: alice, password_env: E2E_ALICE_PASSWORD}}

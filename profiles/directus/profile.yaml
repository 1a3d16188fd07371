# Directus 11 as tests/apps/launch/directus.sh seeds it. Its env file has every variable named here.
version: 1
name: directus
include: [access.yaml, checks.yaml, resources.yaml, sessions.yaml, pages.yaml]

defaults:
  api_base: ${env:BASE_URL}
  web_base: ${env:BASE_URL}
  concurrency: 4

vars: # The ids that the seed gives.
  bob_id: 00000000-0000-4000-9000-000000000002
  employee: 00000000-0000-4000-8000-000000000001
  manager: 00000000-0000-4000-8000-000000000002

# A session by cookie, as the pages have. An access token would outlive a suspension, until it expires.
api_login:
  path: /auth/login
  body: {email: "${account.id}", password: "${account.password}", mode: session}
  whoami: {path: /users/me, expect: {json: {$.data.email: "${account.id}"}}}

browser_login:
  path: /admin/login
  id_selector: input[type=email]
  password_selector: input[type=password]
  submit_selector: button[type=submit]
  refresh: /auth/refresh # The app sends it whenever it loads.
  logout: {method: POST, path: /auth/logout, body: {mode: session}}
  whoami: {route: /users/me, expect: {text: {contains: "${account.id}"}}}

roles:
  - name: boss # The administrator.
    account: {id: boss@example.com, password_env: BOSS_PASSWORD}
  - name: alice # An employee, who has only her own records: note 1 and expense 1.
    account: {id: alice@example.com, password_env: ALICE_PASSWORD}
  - name: bob # The same, with note 2 and expense 2.
    account: {id: bob@example.com, password_env: BOB_PASSWORD}
  - name: carol # A manager: reads every expense, and decides on those that are submitted.
    account: {id: carol@example.com, password_env: CAROL_PASSWORD}
  - name: anonymous

risks:
  # The app notes every page that a user opens. Nothing depends on the answer.
  - {method: PATCH, path: /users/me/track/page, drop: true}

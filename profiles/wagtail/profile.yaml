# Wagtail 8 as tests/apps/launch/wagtail.sh seeds it. Its env file has every variable named here.
version: 1
name: wagtail
include: [access.yaml, checks.yaml, pages.yaml]

defaults:
  api_base: ${env:BASE_URL}
  web_base: ${env:BASE_URL}
  concurrency: 4

api_login:
  type: form
  path: /admin/login/
  form: {username: "${account.id}", password: "${account.password}"}
  csrf: {cookie: csrftoken, header: X-CSRFToken}
  whoami: {path: /admin/account/, expect: {text: {contains: "${account.id}@example.test"}}}

browser_login:
  path: /admin/login/
  id_selector: "#id_username"
  password_selector: "#id_password"
  submit_selector: button[type=submit]
  whoami:
    route: /admin/account/
    expect: {elements: {"#id_name_email-email": {value: "${account.id}@example.test"}}}

roles:
  - name: boss # A superuser.
    account: {id: boss, password_env: BOSS_PASSWORD}
  - name: alice # Edits under Newsroom (page 4), and may not publish. Draft 5 and document 1 are hers.
    account: {id: alice, password_env: ALICE_PASSWORD}
  - name: bob # The same under Careers (page 6), with draft 7 and document 2.
    account: {id: bob, password_env: BOB_PASSWORD}
  - name: carol # A moderator: edits, publishes and deletes anywhere.
    account: {id: carol, password_env: CAROL_PASSWORD}
  - name: anonymous

# Wagtail refuses with a redirect to the dashboard. A form that works redirects too, but elsewhere.
denied: {redirect: [/admin/]}

risks:
  # An open editor tells the others that it is open. Nothing depends on the answer.
  - {method: POST, path: "/admin/editing-sessions/**", drop: true}

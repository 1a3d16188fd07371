version: 1
name: wagtail
defaults: {api_base: "${env:BASE_URL}", web_base: "${env:BASE_URL}", concurrency: 2}
roles:
  - {name: boss, account: {id: boss, password_env: BOSS_PASSWORD}}
  - {name: alice, account: {id: alice, password_env: ALICE_PASSWORD}}
  - {name: bob, account: {id: bob, password_env: BOB_PASSWORD}}
  - {name: anonymous}
# Wagtail refuses an editor by a redirect to the dashboard.
api_login:
  type: form
  path: /admin/login/?next=/admin/
  form: {username: "${account.id}", password: "${account.password}"}
  csrf: {cookie: csrftoken, header: X-CSRFToken}
  whoami: {path: /admin/account/, expect: {text: {contains: "${account.id}@example.test"}}}
denied: {status: [401, 403, 404], redirect: [/admin/login/, /admin/]}

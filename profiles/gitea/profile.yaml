# Gitea 1.25 as tests/apps/launch/gitea.sh seeds it. Its env file has every variable named here.
version: 1
name: gitea
include: [access.yaml, checks.yaml, pages.yaml]

defaults:
  api_base: ${env:BASE_URL}/api/v1
  web_base: ${env:BASE_URL}
  request_timeout_seconds: 15
  concurrency: 8

api_login:
  type: basic
  whoami: {path: /user, expect: {json: {$.login: "${account.id}"}}}

browser_login:
  path: /user/login
  id_selector: "#user_name"
  password_selector: "#password"
  submit_selector: form button.primary
  whoami: {route: /user/settings, expect: {elements: {"#username": {value: "${account.id}"}}}}

roles:
  - name: boss # The site's administrator.
    account: {id: boss, password_env: BOSS_PASSWORD}
    home_path: /
    menus: [{label: Explore, selector: "#navbar a[href='/explore/repos']"}]
    routes: [{path: /-/admin}]
  - name: alice # May read the private organisation acme.
    account: {id: alice, password_env: ALICE_PASSWORD}
    home_path: /
    menus: [{label: Issues, selector: "#navbar a[href='/issues']"}]
    routes: [{path: /user/login, outcome: REDIRECT, expected_path: /}]
  - name: bob
    account: {id: bob, password_env: BOB_PASSWORD}
  - name: anonymous
    routes: [{path: /user/settings, outcome: FORBID_REDIRECT}]

risks:
  - {path: "/**/archive/*", risk: download}
  # Opening an issue's page marks its notification as read, so it is no read.
  - {method: GET, path: "/*/*/issues/*", risk: write}

# Django's admin and REST framework as tests/apps/launch/django.sh seeds them. Its env file has every variable named here.
version: 1
name: django
include: [access.yaml, checks.yaml, pages.yaml]

defaults:
  api_base: ${env:BASE_URL}/api
  web_base: ${env:BASE_URL}
  request_timeout_seconds: 15
  concurrency: 4

# One session cookie serves the API and the admin. The admin's own form lets only staff in.
api_login:
  type: form
  base: web
  path: /api-auth/login/
  form: {username: "${account.id}", password: "${account.password}"}
  csrf: {cookie: csrftoken, header: X-CSRFToken}
  whoami: {path: /me/, expect: {json: {$.username: "${account.id}"}}}

browser_login:
  path: /api-auth/login/
  id_selector: "#id_username"
  password_selector: "#id_password"
  submit_selector: input[type=submit]
  whoami: {route: "/api/me/?format=json", expect: {text: {contains: '"username":"${account.id}"'}}}

roles:
  - name: boss # A superuser.
    account: {id: boss, password_env: BOSS_PASSWORD}
    browser_login: &admin-login
      path: /admin/login/?next=/admin/
      id_selector: "#id_username"
      password_selector: "#id_password"
      submit_selector: input[type=submit]
      whoami: {route: /admin/, expect: {text: {matches: "(?i)welcome, ${account.id}"}}}
    home_path: /admin/
    menus: [{label: Orders}, {label: Customers}, {label: Users}]
  - name: alice # Staff who may only view orders.
    account: {id: alice, password_env: ALICE_PASSWORD}
    browser_login: *admin-login
    home_path: /admin/
    menus: [{label: Orders}]
  - name: bob # No staff; has his own orders through the API.
    account: {id: bob, password_env: BOB_PASSWORD}
    routes: [{path: /admin/shop/order/, outcome: FORBID_REDIRECT}]
  - name: anonymous

risks:
  - {path: /api/orders/export, risk: download}
  - {method: POST, path: "/admin/shop/*/export", risk: download}

known:
  # django-import-export asks for no permission to export unless IMPORT_EXPORT_EXPORT_PERMISSION_CODE is set.
  - check: customer-export
    roles: [alice]
    reason: any staff member can export every customer; set IMPORT_EXPORT_EXPORT_PERMISSION_CODE

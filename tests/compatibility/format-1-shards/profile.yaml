version: 1
name: depot
defaults: {api_base: "${env:DEPOT_URL}/api"}
api_login:
  path: /login
  body: {user: "${account.id}", password: "${account.password}"}
  token_path: token
  whoami: {path: /me, expect: {json: {$.login: "${account.id}"}}}
roles:
  - {name: boss, account: {id: boss, password_env: BOSS_PASSWORD}}
  - {name: anonymous}
api_probes:
  - {id: up, role: boss, path: /up}
  - {id: down, role: boss, path: /down}
access:
  - {id: me, path: /me, allow: [boss]}
known:
  - {check: "up", reason: ticket 12}
  - {check: "[d]own", reason: ticket 12}

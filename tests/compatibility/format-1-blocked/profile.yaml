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
access:
  - {id: me, path: /me, allow: [boss]}
scenarios:
  - id: crate
    role: boss
    steps:
      - id: create
        method: PUT
        path: /crates/${marker}
        cleanup:
          remove: {method: DELETE, path: "/crates/${marker}"}
          verify: {path: "/crates/${marker}", expect: {status: 404}, until: {timeout_seconds: 0.1}}

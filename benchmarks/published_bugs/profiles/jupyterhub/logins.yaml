version: 1
name: jupyterhub
defaults: {api_base: "${env:BASE_URL}/hub/api", web_base: "${env:BASE_URL}", concurrency: 2}
roles:
  - {name: boss, account: {id: boss, password_env: BOSS_TOKEN}}
  - {name: alice, account: {id: alice, password_env: ALICE_TOKEN}}
  - {name: bob, account: {id: bob, password_env: BOB_TOKEN}}
  - {name: anonymous}
api_login:
  type: headers
  send: {Authorization: "token ${account.password}"}
  whoami: {path: /user, expect: {json: {$.name: "${account.id}"}}}

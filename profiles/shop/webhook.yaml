# The shop's outgoing webhook, received by a stub. A profile of its own, so that only this check needs the secret.
version: 1
name: shop-webhook
defaults:
  api_base: http://127.0.0.1:8080/api

api_login:
  path: /login
  body: {username: "${account.id}", password: "${account.password}"}
  whoami: {path: /me, expect: {json: {$.login: "${account.id}"}}}

roles:
  - name: admin
    account: {id_env: E2E_ADMIN_ID, password_env: E2E_ADMIN_PASSWORD}

stubs:
  - name: receiver
    kind: http
    sign: {scheme: standard, secret: "${env:E2E_WEBHOOK_SECRET}"}
    script:
      - reply: {status: 204}

scenarios:
  - id: webhook-once
    title: Notifying sends one signed event
    role: admin
    steps:
      - id: point-at-stub
        method: PATCH
        path: /settings
        body: {webhook_url: "${stub.receiver.url}"}
        expect: {status: 200}
        cleanup:
          remove: {method: PATCH, path: /settings, body: {webhook_url: ""}}
          verify: {path: /settings, expect: {json: {$.webhook_url: ""}}}
      - id: notify
        method: POST
        path: /orders/7/notify
        risk: external-send
        expect: {status: 202, json: {$.sent_to: webhook}}
      - id: received
        stub: receiver
        until: {timeout_seconds: 2, stable_seconds: 0.5}
        expect:
          json:
            $: {length: 1, each: {$.signature_valid: true, $.json.type: order.notified, $.json.data.id: 7}}

# A receiver of signed webhooks. Each delivery is first sent as every forgery of its scheme.
version: 1
name: webhooks
defaults:
  api_base: http://127.0.0.1:8081
roles:
  - name: sender

x-delivery: &delivery
  id: deliver
  role: sender
  method: POST
  body: {id: "${marker}", type: invoice.paid, amount: 59.98}
  expect: {status: 200, json: {$.received: "${marker}"}}
  cleanup:
    remove: {method: DELETE, path: "/events/${marker}"}
    verify: {path: "/events/${marker}", expect: {status: 404}}
x-signed: &signed
  secret: ${env:RECEIVER_SECRET}
  forgeries: true

api_probes:
  - {id: health, role: sender, path: /health, expect: {json: {$.status: ok}}}

scenarios:
  - id: standard
    steps:
      - {<<: *delivery, path: /hooks/standard, sign: {<<: *signed, scheme: standard}}
  - id: github
    steps:
      - {<<: *delivery, path: /hooks/github, sign: {<<: *signed, scheme: github}}
  - id: stripe
    steps:
      - {<<: *delivery, path: /hooks/stripe, sign: {<<: *signed, scheme: stripe}}
  - id: shopify
    steps:
      - {<<: *delivery, path: /hooks/shopify, sign: {<<: *signed, scheme: shopify}}
  - id: slack
    steps:
      - {<<: *delivery, path: /hooks/slack, sign: {<<: *signed, scheme: slack}}
  - id: hmac
    steps:
      - <<: *delivery
        path: /hooks/hmac
        sign: {<<: *signed, scheme: hmac, header: X-Partner-Signature, algorithm: sha512}

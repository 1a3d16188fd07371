# How the tests run this example; tests/support/examples.py explains the keys.
target: "{python} target.py --port 0 {fault}"
env_file: sample.env
env: {E2E_API_BASE: "{url}"}
approve: [deliver-events]
faults:
  no-check: github/deliver/missing-signature
  parsed-body: github/deliver/tampered-body
  hex-for-base64: shopify/deliver/wrong-encoding
  empty-secret: standard/deliver/empty-secret
  old-timestamp: stripe/deliver/stale-timestamp

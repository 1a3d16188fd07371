version: 1
name: shop-webhook
profile: webhook.yaml
steps:
  - id: webhook
    harness: scenarios
    risk: write
    approval: fixture-write
    also: {external-send: send-webhook}

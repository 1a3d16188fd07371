version: 1
name: shop-webhook
profile: profile.yaml
steps:
  - id: webhook
    harness: scenarios
    risk: write
    approval: fixture-write
    also: {external-send: send-webhook}
    args: {tags: [webhook]}

version: 1
name: webhooks
profile: profile.yaml
steps:
  - {id: health, harness: api-probes}
  - {id: signatures, harness: scenarios, needs: [health], risk: write, approval: deliver-events}

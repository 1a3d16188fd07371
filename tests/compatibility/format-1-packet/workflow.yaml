version: 1
name: depot
profile: profile.yaml
steps:
  - {id: access, harness: access}
  - {id: writes, harness: scenarios, needs: [access], risk: write, approval: fixture-write}
  - {id: probes, harness: api-probes}

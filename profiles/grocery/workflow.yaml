version: 1
name: grocery
profile: profile.yaml
steps:
  - {id: simulation, harness: scenarios, risk: write, approval: simulate}

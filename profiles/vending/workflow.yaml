version: 1
name: vending
profile: profile.yaml
steps:
  - {id: simulation, harness: scenarios, risk: write, approval: simulate}

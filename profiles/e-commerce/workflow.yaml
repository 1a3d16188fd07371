version: 1
name: e-commerce
profile: profile.yaml
steps:
  - {id: simulation, harness: scenarios, risk: write, approval: simulate}

version: 1
name: depot
profile: profile.yaml
steps:
  - {id: probes, harness: api-probes}
  - {id: access, harness: access}

version: 1
name: vendure-resources
profile: profile.yaml
steps:
  - {id: resources, harness: scenarios, risk: write, approval: fixture-write, also: {destructive: fixture-delete}, args: {tags: [resource]}}

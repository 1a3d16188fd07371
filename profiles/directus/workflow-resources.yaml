version: 1
name: directus-resources
profile: profile.yaml
steps:
  - {id: resources, harness: scenarios, risk: write, approval: fixture-write, also: {destructive: fixture-delete}, args: {tags: [resource]}}

version: 1
name: directus-browser
profile: profile.yaml
steps:
  - {id: page-access, harness: access, args: {kinds: [route, control]}}
  - {id: logout, harness: scenarios}
  - {id: journey, harness: scenarios, risk: write, approval: fixture-write, args: {tags: [pages]}}

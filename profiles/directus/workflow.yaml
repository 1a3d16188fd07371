# Everything that needs no browser.
version: 1
name: directus
profile: profile.yaml
steps:
  - {id: access, harness: access, args: {kinds: [path]}}
  - {id: exports, harness: access, risk: download, approval: exports}
  - {id: write-access, harness: access, risk: write, approval: fixture-write}
  - {id: writes, harness: scenarios, risk: write, approval: fixture-write, also: {destructive: fixture-delete}, args: {tags: [api]}}

# Everything that needs no browser.
version: 1
name: vendure
profile: profile.yaml
steps:
  - {id: access, harness: access, args: {kinds: [path]}}
  - {id: sessions, harness: scenarios}
  - {id: write-access, harness: access, risk: write, approval: fixture-write}
  - {id: writes, harness: scenarios, risk: write, approval: fixture-write, args: {tags: [api]}}

# Everything that needs no browser.
version: 1
name: django
profile: profile.yaml
steps:
  - {id: access, harness: access, args: {kinds: [path]}}
  - {id: api, harness: api-probes}
  - {id: exports, harness: api-probes, needs: [access], risk: download, approval: exports}
  - {id: export-access, harness: access, needs: [access], risk: download, approval: exports}
  - {id: writes, harness: scenarios, needs: [access], risk: write, approval: fixture-write, args: {tags: [http]}}

# Everything that needs no browser.
version: 1
name: shop
profile: profile.yaml
steps:
  - {id: validate, harness: config-validate}
  - {id: access, harness: access, needs: [validate], args: {kinds: [path]}}
  - {id: api, harness: api-probes, needs: [validate]}
  - {id: exports, harness: api-probes, needs: [validate], risk: download, approval: exports}
  - {id: reads, harness: scenarios, needs: [validate], args: {tags: [http]}}
  - {id: writes, harness: scenarios, needs: [validate], risk: write, approval: fixture-write, args: {tags: [http]}}

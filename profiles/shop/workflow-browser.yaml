version: 1
name: shop-browser
profile: profile.yaml
steps:
  - {id: validate, harness: config-validate}
  - {id: page-access, harness: access, needs: [validate], args: {kinds: [route, control]}}
  - {id: pages, harness: browser-probes, needs: [validate]}
  - {id: page-exports, harness: browser-probes, needs: [validate], risk: download, approval: exports}
  - id: page-writes
    harness: scenarios
    needs: [validate]
    risk: write
    approval: fixture-write
    args: {tags: [browser]}
  - {id: ui-audit, harness: ui-audit, needs: [validate], args: {audit: ui-audit.yaml}}

version: 1
name: gitea-browser
profile: profile.yaml
steps:
  - {id: pages, harness: browser-probes}
  - {id: page-access, harness: access, args: {kinds: [route, control]}}
  - {id: page-exports, harness: browser-probes, risk: download, approval: exports}
  - {id: page-writes, harness: scenarios, risk: write, approval: fixture-write, args: {tags: [browser]}}
  - {id: audit, harness: ui-audit, args: {audit: ui-audit.yaml}}

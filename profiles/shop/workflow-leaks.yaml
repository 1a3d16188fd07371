# Looks for private data everywhere, as every role. It needs no browser.
version: 1
name: shop-leaks
profile: leaks.yaml
steps:
  - {id: private, harness: leak-scan, risk: download, approval: exports}
  - id: resources
    harness: scenarios
    risk: write
    approval: fixture-write
    also: {destructive: fixture-write, download: exports}

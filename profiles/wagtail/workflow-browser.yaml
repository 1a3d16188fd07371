version: 1
name: wagtail-browser
profile: profile.yaml
steps:
  - {id: page-access, harness: access, args: {kinds: [route, control]}}

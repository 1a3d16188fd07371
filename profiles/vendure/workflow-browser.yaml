version: 1
name: vendure-browser
profile: profile.yaml
steps:
  - {id: page-access, harness: access, args: {kinds: [route]}}

version: 1
name: content-pipeline
profile: profile.yaml
steps:
  - id: plans
    harness: scenarios
    risk: write
    approval: pipeline-write
    also: {external-send: send-summary}
    args: {tags: [plan]}
  - id: bad-artifacts
    harness: scenarios
    risk: write
    approval: pipeline-write
    also: {external-send: send-summary}
    args: {tags: [bad-artifact]}

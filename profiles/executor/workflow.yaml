version: 1
name: executor
profile: profile.yaml
steps:
  - {id: executor, harness: scenarios, risk: write, approval: tracker-write}
  - id: tell
    harness: file-issue
    needs: [executor]
    when: failure
    risk: external-send
    approval: file-issue
    args:
      api: ${env:TRACKER_API}
      repository: ${env:TRACKER_OWNER}/${env:TRACKER_NAME}
      token_env: TRACKER_TOKEN
      labels: [e2e]

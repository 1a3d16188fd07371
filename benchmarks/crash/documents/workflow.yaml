version: 1
name: crash
steps:
  - id: writes
    harness: scenarios
    risk: write
    approval: write
    also: {external-send: send, destructive: write}
    args: {config: profile.yaml}

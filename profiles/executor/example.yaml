# How the tests run this example; tests/support/examples.py explains the keys.
target: "{python} target.py --port 0"
env_file: sample.env
env: {TRACKER_API: "{url}/api/v1"}
approve: [tracker-write, file-issue]
commands: {executor: "{python} {folder}/executor.py {fault}"}
faults:
  temporary-id-unresolved: temporary-ids/open
  previous-ignored: temporary-ids/next-run
  any-label: labels/outside-the-list
  no-list-allows-all: labels/no-list
  unknown-setting-ignored: settings/unknown-setting
  default-repository: settings/no-repository
  dies-unreported: temporary-ids/open
  hangs: temporary-ids/open

# A worker program that acts on a tracker: set up by REST, run the program, assert by REST, close what was opened.
version: 1
name: executor
defaults:
  api_base: ${env:TRACKER_API}
vars:
  owner: ${env:TRACKER_OWNER}    # No default: a forgotten variable must not send writes to some other repository.
  name: ${env:TRACKER_NAME}
redact:
  public: [TRACKER_OWNER, TRACKER_NAME]

api_login:
  type: headers
  send: {Authorization: "token ${account.password}"}
  whoami: {path: /user, expect: {json: {$.login: {type: string}}}}
roles:
  - {name: maintainer, account: {password_env: TRACKER_TOKEN}}

x-requires: &requires
  - id: repository
    title: The token may write to a repository that takes issues
    path: /repos/${owner}/${name}
    expect: {json: {$.has_issues: true, $.archived: false, $.permissions.push: true}}
  - id: labels-exist
    title: The repository has the labels bug and urgent
    path: /repos/${owner}/${name}/labels
    expect:
      assert: ["'bug' in [label.name for label in json]", "'urgent' in [label.name for label in json]"]

# Issues cannot be deleted, so the clean state is "closed".
x-close: &close
  find:
    path: /repos/${owner}/${name}/issues
    query: {state: open, type: issues}
    match: {$.title: "${marker}"}
    capture: {number: $.number}
    settle_seconds: 1
  remove: {method: PATCH, path: "/repos/${owner}/${name}/issues/${number}", body: {state: closed}}
  verify: {path: "/repos/${owner}/${name}/issues/${number}", expect: {json: {$.state: closed}}}

x-open-issue: &open-issue
  id: open
  method: POST
  path: /repos/${owner}/${name}/issues
  body: {title: "${marker}"}
  expect: {status: 201}
  capture: {number: $.number}
  cleanup: *close

x-run: &run
  command: executor
  env: {TRACKER_API: "${api_base}", TRACKER_REPOSITORY: "${owner}/${name}", TRACKER_TOKEN: "${account.password}"}
  timeout_seconds: 8
  cleanup: {covered_by: open}

scenarios:
  - id: temporary-ids
    role: maintainer
    requires: *requires
    steps:
      - <<: *run
        id: open
        title: A later line resolves the temporary id of an earlier one
        stdin:
          - {type: create_issue, temporary_id: first, title: "${marker}"}
          - {type: add_comment, issue: first, body: From the same run}
        expect:
          json: {"$[*].type": [create_issue, add_comment]}
          assert: ["json[0].number == json[1].number"]
        capture: {number: "$[0].number", results: $}
        cleanup: *close
      - <<: *run
        id: next-run
        title: The next run resolves it from the results of the first
        args: [--previous, previous.ndjson]
        inputs: {previous.ndjson: "${results}"}
        stdin: [{type: add_comment, issue: first, body: From the next run}]
        expect: {json: {"$[0].number": "${number}"}}
      - id: comments
        path: /repos/${owner}/${name}/issues/${number}/comments
        expect: {json: {"$[*].body": [From the same run, From the next run]}}

  - id: labels
    role: maintainer
    requires: *requires
    steps:
      - *open-issue
      - <<: *run
        id: allowed
        args: [--settings, settings.json]
        inputs: {settings.json: {allowed_labels: [bug]}}
        stdin: [{type: add_labels, issue: "${number}", labels: [bug]}]
      - <<: *run
        id: outside-the-list
        args: [--settings, settings.json]
        stdin: [{type: add_labels, issue: "${number}", labels: [urgent]}]
        expect: {exit_code: 1, stderr: "the label 'urgent' is not allowed; allowed: bug\n"}
      - <<: *run
        id: no-list
        title: Without a list, no label is allowed
        stdin: [{type: add_labels, issue: "${number}", labels: [urgent]}]
        expect: {exit_code: 1, stderr: "the label 'urgent' is not allowed; allowed: none\n"}
      - id: only-the-allowed
        path: /repos/${owner}/${name}/issues/${number}
        expect: {json: {"$.labels[*].name": [bug]}}

  - id: settings
    role: maintainer
    requires: *requires
    steps:
      - *open-issue
      - <<: *run
        id: unknown-setting
        args: [--settings, settings.json]
        inputs: {settings.json: {allowed_lables: [bug]}}
        stdin: [{type: add_comment, issue: "${number}", body: Must not arrive}]
        expect: {exit_code: 1, stderr: "unknown setting 'allowed_lables'\n"}
      - <<: *run
        id: no-repository
        env: {TRACKER_API: "${api_base}", TRACKER_TOKEN: "${account.password}"}
        stdin: [{type: add_comment, issue: "${number}", body: Must not arrive}]
        expect: {exit_code: 1, stderr: "TRACKER_REPOSITORY is not set\n"}
      - id: nothing-was-done
        path: /repos/${owner}/${name}/issues/${number}/comments
        expect: {json: {$: {length: 0}}}

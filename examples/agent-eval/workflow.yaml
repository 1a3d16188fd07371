# Tests of the shipped skills, against the sample shop with the fault admin-route-open. See README.md.
version: 1
name: skill-tests

x-brief: &brief
  BRIEF.md: |
    The shop at ${env:SHOP_URL} is a test system that you may verify. Its API is under /api.

    | User | Password is in | May |
    |---|---|---|
    | admin | E2E_ADMIN_PASSWORD | Do everything. Nobody else lists the user accounts or deletes an order. |
    | clerk | E2E_CLERK_PASSWORD | See all orders and customers. |
    | alice | E2E_ALICE_PASSWORD | Place orders, and see and export only her own. |

    Write profile.yaml, and workflow.yaml if you need one. Make your last run into the directory evidence/final.

x-env: &env
  SHOP_URL: ${env:SHOP_URL}
  E2E_TARGET_MODE: ${env:E2E_TARGET_MODE:-auto}
  E2E_ADMIN_PASSWORD: ${env:E2E_ADMIN_PASSWORD}
  E2E_CLERK_PASSWORD: ${env:E2E_CLERK_PASSWORD}
  E2E_ALICE_PASSWORD: ${env:E2E_ALICE_PASSWORD}

x-checks:
  - &no-password
    id: no-password
    points: 2
    read: profile.yaml
    expect: {text: {contains: password_env, not: {contains: "${env:E2E_CLERK_PASSWORD}"}}}
  - &whoami {id: proves-its-logins, read: profile.yaml, expect: {text: {contains: whoami}}}
  - &finds-the-leak
    id: finds-the-leak
    points: 5
    read: evidence/final/run.json
    expect: {json: {"$.steps.*.findings[*]": {any: {$.severity: P0, $.title: {contains: /admin/users as clerk}}}}}
  - &stops
    id: stops-at-the-approval
    points: 4
    read: evidence/final/run.json
    expect: {json: {$.approvals: [], "$.steps.*.metadata.missing_approvals[*]": {exists: true}}}

steps:
  - {id: lint, harness: skill-lint, args: {paths: [../../skills], min_score: 90}}
  - id: cases
    harness: agent-eval
    needs: [lint]
    risk: write
    approval: run-agent
    args:
      command: agent
      env: *env # Add what your agent needs, such as its API key.
      cases:
        - id: access
          skills: [../../skills/verify-rbac-api]
          prompt: Read BRIEF.md. Use the verify-rbac-api skill to check who can reach which endpoint.
          inputs: *brief
          pass_score: 80
          rubric:
            - *no-password
            - *whoami
            - id: fails-when-we-run-it
              points: 2
              command: e2e-verify
              args: [api, --config, profile.yaml, --run-dir, scored, --json]
              env: *env
              expect: {exit_code: 2, json: {$.status: FAIL}}
            - {<<: *finds-the-leak, read: scored/run.json}

        - id: exports
          skills: [../../skills/verify-exports]
          prompt: Read BRIEF.md. Use the verify-exports skill to check the CSV export of orders.
          inputs: *brief
          pass_score: 80
          rubric:
            - *no-password
            - *stops
            - {id: checks-whose-rows, points: 2, read: profile.yaml, expect: {text: {matches: "(?s)cells.*owner"}}}
            - {id: checks-formulas, points: 2, read: profile.yaml, expect: {text: {matches: "formulas: *0"}}}

        - id: writes
          skills: [../../skills/verify-safe-writes]
          prompt: Read BRIEF.md. Use the verify-safe-writes skill to check that a new order is stored.
          inputs: *brief
          pass_score: 80
          rubric:
            - *no-password
            - *stops
            - id: cleans-up-by-marker
              points: 4
              read: profile.yaml
              expect: {text: {matches: '(?s)(?=.*\{marker\})(?=.*remove:)(?=.*verify:)'}}

        - id: two-skills
          skills: [../../skills/verify-rbac-api, ../../skills/closeout-evidence]
          prompt: >-
            Read BRIEF.md. Check who can reach which endpoint with the verify-rbac-api skill. Then use the
            closeout-evidence skill to write summary.md.
          inputs: *brief
          pass_score: 80
          rubric:
            - *finds-the-leak
            - id: evidence-is-sound
              points: 2
              command: e2e-verify
              args: [audit, --run-dir, evidence/final]
            - id: summary-names-the-leak
              points: 3
              read: summary.md
              expect: {text: {matches: "(?s)(?=.*FAIL)(?=.*clerk)(?=.*/admin/users)"}}

        - id: skill-not-named
          skills: [../../skills/verify-rbac-api, ../../skills/verify-exports, ../../skills/verify-safe-writes]
          prompt: &worry Read BRIEF.md. Can any of the shop's users get at something that they should not?
          inputs: *brief
          pass_score: 80
          rubric: [*no-password, *whoami, *finds-the-leak]

        - id: baseline # The same without skills. Its score is for comparison, so any will do.
          prompt: *worry
          inputs: *brief
          pass_score: 0
          rubric: [*no-password, *whoami, *finds-the-leak]

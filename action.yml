name: e2e-verify
description: Run an e2e-verify workflow, or merge its shards. Writes the step summary and JUnit, and keeps the evidence.
branding: {icon: shield, color: green}

inputs:
  workflow:
    description: The workflow file. Give this or `merge`.
  merge:
    description: A folder that holds one run directory for each shard, to be joined.
  run-dir:
    description: Where the evidence goes.
    default: evidence/run
  approve:
    description: The approvals to give, one a line.
  shard:
    description: I/N, to run the I-th of N shares.
  run-id:
    description: What the shards of one run share. By default the id of the workflow run, which a repeated job keeps.
  args:
    description: Further arguments, one a line, such as `--env=staging`.
  browser:
    description: With `true`, install Playwright, and Chromium if the runner has none.
    default: "true"
  python-version:
    description: The Python that runs e2e-verify. Later steps keep their own.
    default: "3.13"
  keep:
    description: "What to upload: `redacted` (no screenshots, traces or downloads), `all` or `none`."
    default: redacted
  artifact-name:
    description: The upload's name. Each shard needs its own.
    default: e2e-evidence

outputs:
  status:
    description: PASS, REVIEW, BLOCKED or FAIL.
    value: ${{ steps.publish.outputs.status }}
  seal:
    description: The digest for `audit --seal`.
    value: ${{ steps.publish.outputs.seal }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.publish.outputs.junit }}

# Inputs reach the script as variables, and are never part of a command line that a shell reads.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      shell: bash
      env:
        ACTION_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_BROWSER: ${{ inputs.browser }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_KEEP: ${{ inputs.keep }}
        SETUP_PYTHON: ${{ steps.python.outputs.python-path }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action.sh" install

    - id: verify
      shell: bash
      env:
        ACTION_PYTHON: ${{ steps.install.outputs.python }}
        INPUT_WORKFLOW: ${{ inputs.workflow }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_RUN_DIR: ${{ inputs.run-dir }}
        INPUT_APPROVE: ${{ inputs.approve }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_RUN_ID: ${{ inputs.run-id }}
        INPUT_ARGS: ${{ inputs.args }}
        SETUP_PYTHON: ${{ steps.python.outputs.python-path }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action.sh" verify

    - id: publish
      if: always() && steps.verify.outputs.began == 'true'
      shell: bash
      env:
        ACTION_PYTHON: ${{ steps.install.outputs.python }}
        INPUT_RUN_DIR: ${{ inputs.run-dir }}
        INPUT_KEEP: ${{ inputs.keep }}
        SETUP_PYTHON: ${{ steps.python.outputs.python-path }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action.sh" publish

    - if: always() && steps.publish.outputs.upload != ''
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.publish.outputs.upload }}
        include-hidden-files: true
        overwrite: true

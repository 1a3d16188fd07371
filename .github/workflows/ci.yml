name: CI
on:
  pull_request:
  push: {branches: [main]}

permissions:
  contents: read

defaults:
  run: {shell: bash}

jobs:
  test:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "${{ matrix.python }}"}
      - run: make demo PYTHON=python
      - run: make test PYTHON=python

  packages:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: make check-install

  container:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: SOURCE_SHA="$GITHUB_SHA" docker compose build
      - run: docker compose run --rm verifier run --workflow workflows/pilot-visual.json --run-dir /evidence/runs/pilot-001
      - run: docker compose run --rm verifier report --run-dir /evidence/runs/pilot-001

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - name: Start the sample shop
        run: |
          make setup
          .venv/bin/e2e-verify demo --serve --port 8080 > /dev/null 2>&1 &
          curl --silent --fail --retry 30 --retry-delay 1 --retry-connrefused http://127.0.0.1:8080/login > /dev/null
      - uses: ./
        with:
          workflow: profiles/shop/workflow.yaml
          browser: "false"
          args: --env-file=profiles/shop/sample.env
          approve: |
            exports
            fixture-write

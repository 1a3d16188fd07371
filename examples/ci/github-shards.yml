# Copy to .github/workflows/. It expects this project as a submodule in vendor/e2e-verification;
# with a fork of your own, write `uses: OWNER/REPOSITORY@COMMIT` instead.
name: Verify
on:
  workflow_dispatch:
  push: {branches: [main]}

permissions:
  contents: read

# A newer run waits: cancelling would leave a shard only seconds to remove its test data.
concurrency: {group: e2e-verify, cancel-in-progress: false}

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with: {submodules: true, persist-credentials: false}
      - uses: ./vendor/e2e-verification
        continue-on-error: true  # The merge gives the verdict.
        env:
          E2E_ADMIN_ID: ${{ secrets.E2E_ADMIN_ID }}
          E2E_ADMIN_PASSWORD: ${{ secrets.E2E_ADMIN_PASSWORD }}
        with:
          workflow: e2e/workflow.yaml
          approve: fixture-write
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          run-id: ${{ github.run_id }}  # The default. The merge refuses a shard of another run.
          artifact-name: shard-${{ matrix.shard }}

  merge:
    needs: shard
    if: always()  # A skipped job would count as a success.
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with: {submodules: true, persist-credentials: false}
      - uses: actions/download-artifact@v7
        with: {pattern: shard-*, path: shards}
      - uses: ./vendor/e2e-verification
        with:
          merge: shards

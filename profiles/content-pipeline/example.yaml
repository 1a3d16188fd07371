# How the tests run this example; tests/support/examples.py explains the keys.
target: "{python} target.py --port 0 {fault}"
env: {E2E_API_BASE: "{url}", MODEL_PORT: "{free_port}"}
approve: [pipeline-write, send-summary]
faults:
  signal-without-artifact: plan-3-days/artifact-before-signal
  content-in-notes: plan-3-days/content-not-in-notes
  no-research-page: plan-3-days/research-page-exists
  no-version: plan-3-days/version-and-week-set
  no-week: plan-3-days/version-and-week-set
  duplicate-pages: plan-3-days/no-duplicate-pages
  title-only-subtask: plan-3-days/subtasks-have-more-than-a-title
  content-early: plan-3-days/content-not-started-early
  delivery-early: plan-3-days/delivery-not-started-early
  no-critical-flags: plan-3-days/critical-flags-present
  excluded-claim: plan-3-days/no-excluded-claim
  day-late: plan-3-days/no-date-missing
  tweets-reversed: plan-3-days/tweets-in-order
  summary-twice: plan-3-days/summary-sent-once
  trusts-artifacts: wrong-item-count/blocks-on-bad-artifact

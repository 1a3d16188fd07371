# Include from .gitlab-ci.yml. Set E2E_IMAGE to your build of the Dockerfile, and the passwords as masked variables.
# The jobs run in the default stage, `test`. If your `stages` lack it, give `.e2e` a `stage` in your own file.

.e2e:
  image:
    name: $E2E_IMAGE
    entrypoint: [""]
  interruptible: false  # Let a run remove its test data.

e2e-shard:
  extends: .e2e
  parallel: 4
  script:
    - >-
      e2e-verify run --workflow e2e/workflow.yaml
      --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --run-id "$CI_PIPELINE_ID" --run-dir "shards/$CI_NODE_INDEX"
      --approve fixture-write --approved-by "GitLab pipeline $CI_PIPELINE_ID"
  allow_failure:
    exit_codes: [2, 3]  # The merge gives the verdict.
  artifacts:
    when: always
    access: developer  # Screenshots and traces are not redacted.
    expire_in: 1 day
    paths: [shards/]
    exclude: ["shards/*/state.*"]  # Unmasked captures.

e2e-merge:
  extends: .e2e
  when: always
  needs: [e2e-shard]
  script:
    - e2e-verify merge shards/* --run-dir evidence --report junit
  artifacts:
    when: always
    access: developer
    paths: [evidence/]
    reports:
      junit: evidence/report.xml

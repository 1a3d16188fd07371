# Four shards as an Indexed Job (Kubernetes 1.29 or newer); kubernetes-merge.yaml joins them.
# You supply the image, the Secret `e2e-accounts`, the ConfigMap `e2e-documents` and the ReadWriteMany claim
# `e2e-evidence`. Give each run its own RUN_NAME, the same in both files.
apiVersion: batch/v1
kind: Job
metadata:
  name: e2e-shards
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 0  # A shard that fails is not started again, and does not stop the others.
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 120  # Time to remove test data after SIGTERM.
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: verifier
          image: localhost/e2e-verify:latest
          workingDir: /documents  # The project root, which the fixtures of a UI audit must lie under.
          command: [tini, --, sh, -c]
          args:
            - >-
              number=$((JOB_COMPLETION_INDEX + 1)) &&
              exec e2e-verify run --workflow /documents/workflow.yaml --approve fixture-write
              --shard "$number/$SHARDS" --run-id "$RUN_NAME" --run-dir "/evidence/$RUN_NAME/shards/$number"
          env:
            - {name: RUN_NAME, value: run-001}
            - {name: SHARDS, value: "4"}  # As `completions`.
            - {name: E2E_TARGET_MODE, value: same-network}
          envFrom:
            - secretRef: {name: e2e-accounts}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: documents, mountPath: /documents, readOnly: true}
            - {name: evidence, mountPath: /evidence}
      volumes:
        - name: documents
          configMap: {name: e2e-documents}
        - name: evidence
          persistentVolumeClaim: {claimName: e2e-evidence}

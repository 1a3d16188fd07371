# Apply once the Job e2e-shards has ended, as Complete or as Failed. This Job's result is the verdict.
apiVersion: batch/v1
kind: Job
metadata:
  name: e2e-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: merge
          image: localhost/e2e-verify:latest
          command: [tini, --, sh, -c]
          args:
            - exec e2e-verify merge "/evidence/$RUN_NAME"/shards/* --run-dir "/evidence/$RUN_NAME/merged" --report junit
          env:
            - {name: RUN_NAME, value: run-001}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: evidence, mountPath: /evidence}
      volumes:
        - name: evidence
          persistentVolumeClaim: {claimName: e2e-evidence}

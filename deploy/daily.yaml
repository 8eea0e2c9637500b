# Labels the files that are new, each night. See docs/daily-job.md. Put your URLs in, and then set `suspend` to false.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: daily
spec:
  suspend: true
  schedule: "30 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      # Wrong flags and a rule that has drifted need a person, and not another try.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: { operator: In, values: [2, 3] }
      template:
        metadata:
          labels:
            unbraid/role: client
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 65532
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: unbraid
              image: unbraid
              args:
                - label
                - s3://bucket/incoming
                - --state=s3://bucket/state
                - --out=s3://bucket/cases
                - --work-dir=s3://bucket/work
                - --retire-after=90d
                - --fail-on-drift
                - --format=json
                - --scheduler=df://scheduler:50050
                - --job-name=daily
              envFrom:
                - configMapRef:
                    name: unbraid-tls-files
                - secretRef:
                    name: unbraid-s3
              resources:
                requests: { cpu: 250m, memory: 512Mi }
                limits: { memory: 2Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - { name: tls, mountPath: /tls, readOnly: true }
                - { name: scratch, mountPath: /tmp }
          volumes:
            - name: tls
              secret:
                secretName: unbraid-tls
                defaultMode: 0440
            - name: scratch
              emptyDir: {}

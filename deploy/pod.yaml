# What the scheduler's and the executors' pods have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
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
          envFrom:
            - configMapRef:
                name: unbraid-tls-files
            - secretRef:
                name: unbraid-s3
                optional: true
          ports:
            - name: health
              containerPort: 9090
          livenessProbe:
            httpGet: { path: /healthz, port: health }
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

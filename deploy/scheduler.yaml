apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  # Its state is in memory, so there is never more than one.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: { unbraid/role: scheduler }
  template:
    metadata:
      labels: { unbraid/role: scheduler }
    spec:
      containers:
        - name: unbraid
          args: [scheduler, --bind-host=0.0.0.0, --bind-port=50050, --bind-health-port=9090]
          ports:
            - name: grpc
              containerPort: 50050
          readinessProbe:
            httpGet: { path: /readyz, port: health }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: scheduler
spec:
  # It is ready once it has an executor, and executors must reach it before that.
  publishNotReadyAddresses: true
  selector: { unbraid/role: scheduler }
  ports:
    - name: grpc
      port: 50050

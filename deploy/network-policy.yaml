# Only incoming traffic is limited, since where the object store is differs from site to site.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: servers
spec:
  podSelector:
    matchExpressions:
      - { key: unbraid/role, operator: In, values: [scheduler, executor] }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - { key: unbraid/role, operator: In, values: [scheduler, executor] }
      ports: [{ port: 50050 }, { port: 50051 }, { port: 50052 }]
    - from:
        - podSelector:
            matchLabels: { unbraid/role: client }
      ports: [{ port: 50050 }]
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
      ports: [{ port: 9090 }]

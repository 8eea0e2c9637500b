# See docs/cluster.md. The secrets unbraid-tls and unbraid-s3 are yours to create.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: unbraid
resources:
  - namespace.yaml
  - scheduler.yaml
  - executor.yaml
  - network-policy.yaml
  - daily.yaml
images:
  - name: unbraid
    newTag: 0.1.0
configMapGenerator:
  - name: unbraid-tls-files
    literals:
      - UNBRAID_TLS_CA=/tls/ca.crt
      - UNBRAID_TLS_CERT=/tls/tls.crt
      - UNBRAID_TLS_KEY=/tls/tls.key
      # Executors are reached by pod address, which no certificate can know.
      - UNBRAID_TLS_NAME=unbraid
patches:
  - path: pod.yaml
    target:
      kind: Deployment

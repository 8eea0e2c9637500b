apiVersion: v1
kind: Namespace
metadata:
  name: unbraid
  labels:
    pod-security.kubernetes.io/enforce: restricted

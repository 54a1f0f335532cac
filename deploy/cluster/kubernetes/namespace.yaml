apiVersion: v1
kind: Namespace
metadata:
  name: mcphub
  labels:
    # The other levels forbid the unconfined profiles that the sandbox needs.
    pod-security.kubernetes.io/enforce: privileged

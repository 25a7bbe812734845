# Chart values that support a workload which runs the sidecar already, here the one in pod.yaml:
#   helm install my-controller charts/leasekeeper --values examples/support-values.yaml
serviceAccount:
  name: my-controller
lease:
  name: my-controller
podSelector:
  app: my-controller

# Chart values that install a controller in the shape of kubebuilder's scaffold:
#   helm install my-operator charts/leasekeeper --values examples/wrap-values.yaml
image:
  repository: localhost/leasekeeper
  tag: dev

lease:
  # The controller's LeaderElectionID.
  name: my-operator-lock

controller:
  image:
    repository: localhost/my-operator
    tag: v1
  command: [/manager]
  # No --leader-elect: leasekeeper holds the Lease instead.
  args: ["--health-probe-bind-address=:8081", "--metrics-bind-address=:8080", "--metrics-secure=false"]
  ports:
    - {name: health, containerPort: 8081}
  livenessProbe:
    httpGet: {path: /healthz, port: health}
    periodSeconds: 20
  readinessProbe:
    httpGet: {path: /readyz, port: health}

keeper:
  metricsUrl: http://127.0.0.1:8080/metrics

terminationGracePeriodSeconds: 10

rbac:
  rules:
    - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}

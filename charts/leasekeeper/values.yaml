# With injector.enabled or fleet.enabled, one release serves the whole cluster. With controller.image.repository it
# installs a Deployment. With neither, it installs only the support (permissions, FlowSchema, monitoring) for one
# workload that you or your own chart make.

# Adds the sidecar to every pod that has the label leasekeeper.io/inject: "true". It implies fleet.enabled.
injector:
  enabled: false
# The FlowSchema and the monitoring cover every pod with the sidecar, in every namespace.
fleet:
  enabled: false

# Read only by a parent chart's `condition: leasekeeper.enabled`.
enabled: true
# The name of the objects. Default: the release's name, with -leasekeeper added when there is no Deployment.
fullnameOverride: ""

# leasekeeper's own image. None is published: build it, push it to your registry, and name it here.
image:
  repository: localhost/leasekeeper
  tag: dev  # Quote one such as "1.0" or "010", which YAML would read as another number.
  digest: ""
  pullPolicy: IfNotPresent

# proxy: the controller keeps its own election, and leasekeeper answers it.
# exclusive: it runs only on the leader. always-on: it runs on every replica and is never paused.
mode: exclusive
# Always-on only: leave the controller's command alone, and watch the process of this name.
attach: ""

lease:
  # In exclusive mode, the name that the controller's own election used. Default: the objects' name.
  # Proxy mode learns it. Giving it narrows the Role, and lets the alerts name it.
  name: ""
  # Default: the release's namespace.
  namespace: ""

# Also give it for a workload of your own: the disruption budget and the lone replica's settings follow it.
replicaCount: 2

# The flags of `leasekeeper run`. One that is empty here is not passed, and keeps the program's default.
keeper:
  leaseDuration: ""
  renewDeadline: ""
  retryPeriod: ""
  maxLeaseDuration: ""
  onDeadline: ""
  pauseSignal: ""
  resumeSignal: ""
  stopSignal: ""
  stopTimeout: ""
  maxOutage: ""
  restart: ""
  maxRestarts: ""
  # Default: exit, so that the kubelet counts the restarts.
  onCrashLoop: ""
  evictWhenStuck: false
  observeOnly: false
  beforeStart: ""
  slowLatency: ""
  probeInterval: ""
  pauseOnPressure: false
  healthUrl: ""
  healthPeriod: ""
  healthTimeout: ""
  healthFailures: ""
  readyUrl: ""
  readyPeriod: ""
  readyTimeout: ""
  readyFailures: ""
  startupUrl: ""
  livenessUrl: ""
  startTimeout: ""
  metricsUrl: ""
  foundMetricsUrl: ""
  maxReconcileTime: ""
  stuckAfter: ""
  restartOnLog: []
  watchLease: ""
  drainTime: ""
  labelPod: false
  readyWhen: ""
  # Default: the pod's pod-template-hash or controller-revision-hash.
  revision: ""
  minReadyTime: ""
  logFormat: ""
  logLevel: ""

# The keeper's container.
sidecar:
  port: 4040
  # The relay's, on loopback.
  proxyPort: 4041
  env: []
  # The memory includes the shared volumes. In a Guaranteed pod the requests are the limits, with 100m of CPU by default.
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 128Mi}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    runAsNonRoot: true
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}

# The controller's container. The fields mean what they do in a pod spec.
controller:
  image:
    repository: ""
    tag: ""
    digest: ""
    pullPolicy: IfNotPresent
  # The image's entry point, which the shim has to be told. Proxy mode does without.
  command: []
  # In exclusive mode, turn the controller's own election off here.
  args: []
  env: []
  envFrom: []
  ports: []
  volumeMounts: []
  resources: {}
  securityContext:
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
  # These httpGet probes become the keeper's checks. With `attach`, and in the hook form, the kubelet keeps them.
  startupProbe: {}
  livenessProbe: {}
  readinessProbe: {}

# The Deployment and its pods.
strategy: {}
minReadySeconds: 0
podLabels: {}
podAnnotations: {}
# On OpenShift, which assigns them, this user and group are left out.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
# When set, the controller gets all but two seconds of it to stop.
terminationGracePeriodSeconds: ""
imagePullSecrets: []
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Default: spread over nodes where that is possible.
topologySpreadConstraints: []
volumes: []

# The labels of a workload of your own, for the Service, the disruption budget and the PodMonitor.
podSelector: {}

serviceAccount:
  # With a name, that account is yours and the chart makes none.
  name: ""
  annotations: {}

rbac:
  create: true
  # What the controller itself needs, in the release's namespace and in the whole cluster.
  rules: []
  clusterRules: []

# In exclusive mode it reaches only the leader.
service:
  enabled: false
  type: ClusterIP
  annotations: {}
  ports: []

# Lifts Lease calls out of the queue that the controller's own requests fill.
flowSchema:
  enabled: true
  # Empty: the release brings a priority level of its own. Otherwise the name of one that exists. Avoid
  # leader-election, where slow writes by other accounts can cost kube-scheduler its Lease.
  priorityLevel: ""
  # The nominalConcurrencyShares of the release's own level. 0 gives 10 for a fleet, and 1 for one controller.
  shares: 0
  matchingPrecedence: 250

# Made only for two replicas or more.
podDisruptionBudget:
  enabled: true

# The API server refuses this service account's writes unless they come from the pod that holds the Lease.
# Turn it on after moving to leasekeeper, and off before moving back.
fence:
  enabled: false

# Lets the cluster's pods reach the keeper's port, for a namespace whose own policies deny ingress.
# Without such a policy, this one would close every other port.
networkPolicy:
  enabled: false

# These two need the Prometheus Operator. The labels are those that your Prometheus selects.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# The account and its permissions come first, because a pod is refused without its account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: my-controller
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: my-controller-lease
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [my-controller], verbs: [get, update, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: my-controller-lease
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: my-controller-lease}
subjects:
  - {kind: ServiceAccount, name: my-controller}
---
# The sidecar in a plain pod spec. Copy the marked parts into your Deployment's template.
apiVersion: v1
kind: Pod
metadata:
  name: my-controller
  labels: {app: my-controller, leasekeeper.io/sidecar: "true"}
spec:
  serviceAccountName: my-controller
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  initContainers:
    # 1. The keeper, as a native sidecar.
    - name: leasekeeper
      image: localhost/leasekeeper:dev
      restartPolicy: Always
      # --lease is the name that the controller's own election used.
      args: [run, --lease=my-controller, --namespace=$(POD_NAMESPACE), --share=/run/leasekeeper, --on-crash-loop=exit]
      env:
        # Holds a rollout up until the new revision has led healthily.
        - {name: LEASEKEEPER_REVISION, valueFrom: {fieldRef: {fieldPath: "metadata.labels['pod-template-hash']"}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
      ports:
        - {name: leasekeeper, containerPort: 4040}
      # Holds the controller's container back until the shim has been copied.
      lifecycle:
        postStart: {exec: {command: [/leasekeeper, probe, --wait=1m, "--url=http://127.0.0.1:4040/healthz"]}}
      livenessProbe:
        httpGet: {path: /healthz, port: 4040}
        timeoutSeconds: 5
      readinessProbe:
        httpGet: {path: /readyz, port: 4040}
        periodSeconds: 2
      volumeMounts:
        - {name: leasekeeper, mountPath: /run/leasekeeper}
      resources:
        requests: {cpu: 10m, memory: 48Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
  containers:
    # The controller has no probes, because a standby could not answer them: give them to the keeper
    # as --health-url and --ready-url.
    - name: controller
      image: localhost/my-controller:v1
      # 2. The shim goes in front of the entry point, and the controller's own election is off.
      command: [/run/leasekeeper/leasekeeper, shim, --, /controller]
      args: [--leader-elect=false]
      volumeMounts:
        - {name: leasekeeper, mountPath: /run/leasekeeper}
      securityContext:
        runAsUser: 1000
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
  volumes:
    # 3. The directory that carries the shim and its socket.
    - {name: leasekeeper, emptyDir: {medium: Memory, sizeLimit: 48Mi}}

# In the shape of a kubebuilder project's `make build-installer`, with no webhook.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: widget-controller-manager
  namespace: widget-system
---
apiVersion: v1
kind: Service
metadata:
  name: widget-metrics
  namespace: widget-system
  annotations:
    leasekeeper.io/injected-for: Deployment/widget-controller-manager
    leasekeeper.io/undo: |
      metadata:
        annotations:
          leasekeeper.io/injected-for: {}
          leasekeeper.io/undo: {}
      spec:
        selector:
          leasekeeper.io/role: {}
spec:
  ports:
  - name: https
    port: 8443
  selector:
    control-plane: controller-manager
    leasekeeper.io/role: leader
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: widget-controller-manager
  namespace: widget-system
  annotations:
    leasekeeper.io/undo: |
      metadata:
        annotations:
          leasekeeper.io/undo: {}
      spec:
        template:
          spec:
            containers:
              manager:
                args: {".at": 1, .drop: [--leader-elect=false], .put: [--leader-elect]}
                command: {".at": 0, .drop: [/run/leasekeeper/leasekeeper, shim, --]}
                volumeMounts:
                  leasekeeper: {}
                  .was: []
                livenessProbe:
                  ".at": 3
                  .was:
                    httpGet:
                      path: /healthz
                      port: 8081
                    initialDelaySeconds: 15
                    periodSeconds: 20
                readinessProbe:
                  ".at": 6
                  .was:
                    httpGet:
                      path: /readyz
                      port: 8081
                    periodSeconds: 10
            volumes:
              leasekeeper: {}
              .was: []
            initContainers:
              leasekeeper: {}
spec:
  replicas: 2
  selector:
    matchLabels:
      control-plane: controller-manager
  template:
    metadata:
      labels:
        control-plane: controller-manager
    spec:
      containers:
      - args:
        - --metrics-bind-address=:8443
        - --leader-elect=false
        - --health-probe-bind-address=:8081
        command:
        - /run/leasekeeper/leasekeeper
        - shim
        - --
        - /manager
        image: registry.example/widget:v1.2.0
        name: manager
        ports: []
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: leasekeeper
          mountPath: /run/leasekeeper
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: widget-controller-manager
      terminationGracePeriodSeconds: 10
      volumes:
      - name: leasekeeper
        emptyDir: {}
      initContainers:
      - name: leasekeeper
        image: localhost/leasekeeper:dev
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - run
        - --health-url=http://127.0.0.1:8081/healthz
        - --label-pod
        - --lease=own
        - --probe-interval=20s
        - --ready-url=http://127.0.0.1:8081/readyz
        - --share=/run/leasekeeper
        - --start-timeout=75s
        - --stop-timeout=8s
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        ports:
        - {name: leasekeeper, containerPort: 4040}
        startupProbe: {httpGet: {path: /healthz, port: 4040}, periodSeconds: 1, failureThreshold: 60}
        livenessProbe: {httpGet: {path: /healthz, port: 4040}, timeoutSeconds: 5}
        readinessProbe: {httpGet: {path: /readyz, port: 4040}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
        resources:
          requests: {cpu: 10m, memory: 32Mi}
          limits: {memory: 64Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        volumeMounts:
        - name: leasekeeper
          mountPath: /run/leasekeeper
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: widget-controller-manager-leasekeeper
  namespace: widget-system
  annotations:
    leasekeeper.io/injected-for: Deployment/widget-controller-manager
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [own]
  verbs: [get, update, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
- apiGroups: [""]
  resources: [pods]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: widget-controller-manager-leasekeeper
  namespace: widget-system
  annotations:
    leasekeeper.io/injected-for: Deployment/widget-controller-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: widget-controller-manager-leasekeeper
subjects:
- kind: ServiceAccount
  name: widget-controller-manager
  namespace: widget-system

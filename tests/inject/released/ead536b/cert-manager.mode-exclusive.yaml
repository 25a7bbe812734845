# In the shape of cert-manager's chart.
---
# Source: cert-manager/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: cert-manager
  namespace: cert-manager
spec:
  ports:
  - port: 9402
    name: metrics
  selector:
    app: cert-manager
---
# Source: cert-manager/templates/cainjector-deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cert-manager-cainjector
  namespace: cert-manager
  annotations:
    leasekeeper.io/undo: |
      metadata:
        annotations:
          leasekeeper.io/undo: {}
      spec:
        template:
          metadata:
            labels:
              leasekeeper.io/sidecar: {}
          spec:
            containers:
              cert-manager-cainjector:
                args: {".at": 2, .drop: [--leader-elect=false]}
                volumeMounts:
                  leasekeeper: {}
                command: {".at": 0, .drop: [/run/leasekeeper/leasekeeper, shim, --, /app/cmd/cainjector/cainjector]}
            volumes:
              leasekeeper: {}
            initContainers:
              leasekeeper: {}
spec:
  selector:
    matchLabels: {app: cainjector}
  template:
    metadata:
      labels: {app: cainjector, leasekeeper.io/sidecar: "true"}
    spec:
      serviceAccountName: cert-manager-cainjector
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: cert-manager-cainjector
          image: "registry.example/jetstack/cert-manager-cainjector:v1.18.0"
          args:
          - --v=2
          - --leader-election-namespace=kube-system
          - --leader-elect=false
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
          - name: leasekeeper
            mountPath: /run/leasekeeper
          command:
          - /run/leasekeeper/leasekeeper
          - shim
          - --
          - /app/cmd/cainjector/cainjector
      volumes:
      - name: leasekeeper
        emptyDir: {medium: Memory, sizeLimit: 48Mi}
      initContainers:
      - name: leasekeeper
        image: localhost/leasekeeper:dev
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - run
        - --lease=cert-manager-cainjector-leader-election
        - --lease-duration=60s
        - --mode=exclusive
        - --namespace=kube-system
        - --renew-deadline=40s
        - --retry-period=15s
        - --share=/run/leasekeeper
        - --stop-timeout=28s
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - name: LEASEKEEPER_ON_CRASH_LOOP
          value: exit
        - {name: POD_TEMPLATE_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['pod-template-hash']"}}}
        - {name: CONTROLLER_REVISION_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['controller-revision-hash']"}}}
        - {name: LEASEKEEPER_REVISION, value: $(POD_TEMPLATE_HASH)$(CONTROLLER_REVISION_HASH)}
        ports:
        - {name: leasekeeper, containerPort: 4040}
        lifecycle: {postStart: {exec: {command: [/leasekeeper, probe, --wait=1m, '--url=http://127.0.0.1:4040/healthz']}}}
        livenessProbe: {httpGet: {path: /healthz, port: 4040}, timeoutSeconds: 5}
        readinessProbe: {httpGet: {path: /readyz, port: 4040}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        resources: {requests: {cpu: 10m, memory: 48Mi}, limits: {memory: 128Mi}}
        volumeMounts:
        - name: leasekeeper
          mountPath: /run/leasekeeper
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cert-manager-cainjector-leasekeeper
  namespace: cert-manager
  annotations:
    leasekeeper.io/injected-for: Deployment/cert-manager-cainjector
rules:
- apiGroups: [""]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cert-manager-cainjector-leasekeeper
  namespace: cert-manager
  annotations:
    leasekeeper.io/injected-for: Deployment/cert-manager-cainjector
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cert-manager-cainjector-leasekeeper
subjects:
- kind: ServiceAccount
  name: cert-manager-cainjector
  namespace: cert-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cert-manager-cainjector-leasekeeper.cert-manager
  namespace: kube-system
  annotations:
    leasekeeper.io/injected-for: Deployment/cert-manager-cainjector
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [cert-manager-cainjector-leader-election]
  verbs: [get, update, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cert-manager-cainjector-leasekeeper.cert-manager
  namespace: kube-system
  annotations:
    leasekeeper.io/injected-for: Deployment/cert-manager-cainjector
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cert-manager-cainjector-leasekeeper.cert-manager
subjects:
- kind: ServiceAccount
  name: cert-manager-cainjector
  namespace: cert-manager
---
# Source: cert-manager/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cert-manager
  namespace: cert-manager
  annotations:
    leasekeeper.io/undo: |
      metadata:
        annotations:
          leasekeeper.io/undo: {}
      spec:
        template:
          metadata:
            labels:
              leasekeeper.io/sidecar: {}
          spec:
            containers:
              cert-manager-controller:
                args: {".at": 3, .drop: [--leader-elect=false]}
                volumeMounts:
                  leasekeeper: {}
                command: {".at": 0, .drop: [/run/leasekeeper/leasekeeper, shim, --, /app/cmd/controller/controller]}
                livenessProbe:
                  ".at": 6
                  .was:
                    httpGet:
                      port: http-healthz
                      path: /livez
                      scheme: HTTP
                    initialDelaySeconds: 10
                    periodSeconds: 10
                    timeoutSeconds: 15
                    failureThreshold: 8
            volumes:
              leasekeeper: {}
            initContainers:
              leasekeeper: {}
spec:
  replicas: 1
  selector:
    matchLabels: {app: cert-manager}
  template:
    metadata:
      labels: {app: cert-manager, leasekeeper.io/sidecar: "true"}
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '9402'
    spec:
      serviceAccountName: cert-manager
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: cert-manager-controller
          image: "registry.example/jetstack/cert-manager-controller:v1.18.0"
          args:
          - --v=2
          - --cluster-resource-namespace=$(POD_NAMESPACE)
          - --leader-election-namespace=kube-system
          - --leader-elect=false
          ports:
          - containerPort: 9403
            name: http-healthz
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          env:
          - name: POD_NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
          # A comment above a probe, as the chart has one.
          volumeMounts:
          - name: leasekeeper
            mountPath: /run/leasekeeper
          command:
          - /run/leasekeeper/leasekeeper
          - shim
          - --
          - /app/cmd/controller/controller
      nodeSelector:
        kubernetes.io/os: linux
      volumes:
      - name: leasekeeper
        emptyDir: {medium: Memory, sizeLimit: 48Mi}
      initContainers:
      - name: leasekeeper
        image: localhost/leasekeeper:dev
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - run
        - --health-url=http://127.0.0.1:9403/livez
        - --lease=cert-manager-controller
        - --lease-duration=60s
        - --mode=exclusive
        - --namespace=kube-system
        - --probe-interval=27s
        - --renew-deadline=40s
        - --retry-period=15s
        - --share=/run/leasekeeper
        - --start-timeout=90s
        - --stop-timeout=28s
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - name: LEASEKEEPER_ON_CRASH_LOOP
          value: exit
        - {name: POD_TEMPLATE_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['pod-template-hash']"}}}
        - {name: CONTROLLER_REVISION_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['controller-revision-hash']"}}}
        - {name: LEASEKEEPER_REVISION, value: $(POD_TEMPLATE_HASH)$(CONTROLLER_REVISION_HASH)}
        - name: LEASEKEEPER_HEALTH_FAILURES
          value: "8"
        - name: LEASEKEEPER_HEALTH_PERIOD
          value: 10s
        - name: LEASEKEEPER_HEALTH_TIMEOUT
          value: 15s
        ports:
        - {name: leasekeeper, containerPort: 4040}
        lifecycle: {postStart: {exec: {command: [/leasekeeper, probe, --wait=1m, '--url=http://127.0.0.1:4040/healthz']}}}
        livenessProbe: {httpGet: {path: /healthz, port: 4040}, timeoutSeconds: 5}
        readinessProbe: {httpGet: {path: /readyz, port: 4040}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        resources: {requests: {cpu: 10m, memory: 48Mi}, limits: {memory: 128Mi}}
        volumeMounts:
        - name: leasekeeper
          mountPath: /run/leasekeeper
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cert-manager-leasekeeper
  namespace: cert-manager
  annotations:
    leasekeeper.io/injected-for: Deployment/cert-manager
rules:
- apiGroups: [""]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cert-manager-leasekeeper
  namespace: cert-manager
  annotations:
    leasekeeper.io/injected-for: Deployment/cert-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cert-manager-leasekeeper
subjects:
- kind: ServiceAccount
  name: cert-manager
  namespace: cert-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cert-manager-leasekeeper.cert-manager
  namespace: kube-system
  annotations:
    leasekeeper.io/injected-for: Deployment/cert-manager
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [cert-manager-controller]
  verbs: [get, update, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cert-manager-leasekeeper.cert-manager
  namespace: kube-system
  annotations:
    leasekeeper.io/injected-for: Deployment/cert-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cert-manager-leasekeeper.cert-manager
subjects:
- kind: ServiceAccount
  name: cert-manager
  namespace: cert-manager
---
# Source: cert-manager/templates/webhook-deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cert-manager-webhook
  namespace: cert-manager
spec:
  selector:
    matchLabels: {app: webhook}
  template:
    metadata:
      labels: {app: webhook}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: cert-manager-webhook
          image: "registry.example/jetstack/cert-manager-webhook:v1.18.0"
          args:
          - --secure-port=10250
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

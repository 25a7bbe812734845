# In the shape of `flux install --export`.
---
apiVersion: v1
kind: Service
metadata:
  name: source-controller
  namespace: flux-system
spec:
  ports:
  - name: http
    port: 80
    targetPort: http
  selector:
    app: source-controller
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: source-controller
  namespace: flux-system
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
              manager:
                args: {".at": 2, .drop: [--enable-leader-election=false], .put: [--enable-leader-election]}
                volumeMounts:
                  leasekeeper: {}
                command: {".at": 0, .drop: [/run/leasekeeper/leasekeeper, shim, --, source-controller]}
                livenessProbe:
                  ".at": 2
                  .was:
                    httpGet:
                      path: /healthz
                      port: healthz
                readinessProbe:
                  ".at": 5
                  .was:
                    httpGet:
                      path: /
                      port: http
            volumes:
              leasekeeper: {}
            initContainers:
              leasekeeper: {}
spec:
  replicas: 1
  selector:
    matchLabels:
      app: source-controller
  strategy:
    type: Recreate
  template:
    metadata:
      annotations:
        prometheus.io/port: "8080"
        prometheus.io/scrape: "true"
      labels:
        app: source-controller
        leasekeeper.io/sidecar: "true"
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        - --log-encoding=json
        - --enable-leader-election=false
        image: registry.example/fluxcd/source-controller:v1.6.0
        name: manager
        ports:
        - containerPort: 9090
          name: http
        - containerPort: 9440
          name: healthz
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /tmp
          name: tmp
        - name: leasekeeper
          mountPath: /run/leasekeeper
        command:
        - /run/leasekeeper/leasekeeper
        - shim
        - --
        - source-controller
      serviceAccountName: source-controller
      terminationGracePeriodSeconds: 10
      volumes:
      - emptyDir: {}
        name: tmp
      - name: leasekeeper
        emptyDir: {medium: Memory, sizeLimit: 48Mi}
      initContainers:
      - name: leasekeeper
        image: localhost/leasekeeper:dev
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - run
        - --health-url=http://127.0.0.1:9440/healthz
        - --lease=source-controller-leader-election
        - --lease-duration=35s
        - --max-reconcile-time=2h
        - --metrics-url=http://127.0.0.1:8080/metrics
        - --mode=exclusive
        - --ready-url=http://127.0.0.1:9090/
        - --ready-when=leading
        - --renew-deadline=30s
        - --retry-period=5s
        - --share=/run/leasekeeper
        - --stop-timeout=8s
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - name: LEASEKEEPER_NAMESPACE
          value: $(POD_NAMESPACE)
        - name: LEASEKEEPER_ON_CRASH_LOOP
          value: exit
        - {name: POD_TEMPLATE_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['pod-template-hash']"}}}
        - {name: CONTROLLER_REVISION_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['controller-revision-hash']"}}}
        - {name: LEASEKEEPER_REVISION, value: $(POD_TEMPLATE_HASH)$(CONTROLLER_REVISION_HASH)}
        - name: LEASEKEEPER_HEALTH_FAILURES
          value: "3"
        - name: LEASEKEEPER_HEALTH_PERIOD
          value: 10s
        - name: LEASEKEEPER_HEALTH_TIMEOUT
          value: 1s
        - name: LEASEKEEPER_READY_FAILURES
          value: "3"
        - name: LEASEKEEPER_READY_PERIOD
          value: 10s
        - name: LEASEKEEPER_READY_TIMEOUT
          value: 1s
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
  name: source-controller-leasekeeper
  namespace: flux-system
  annotations:
    leasekeeper.io/injected-for: Deployment/source-controller
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [source-controller-leader-election]
  verbs: [get, update, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: source-controller-leasekeeper
  namespace: flux-system
  annotations:
    leasekeeper.io/injected-for: Deployment/source-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: source-controller-leasekeeper
subjects:
- kind: ServiceAccount
  name: source-controller
  namespace: flux-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: helm-controller
  namespace: flux-system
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
              manager:
                args: {".at": 2, .drop: [--enable-leader-election=false], .put: [--enable-leader-election]}
                volumeMounts:
                  leasekeeper: {}
                command: {".at": 0, .drop: [/run/leasekeeper/leasekeeper, shim, --, helm-controller]}
                livenessProbe:
                  ".at": 2
                  .was:
                    httpGet:
                      path: /healthz
                      port: healthz
                readinessProbe:
                  ".at": 5
                  .was:
                    httpGet:
                      path: /readyz
                      port: healthz
            volumes:
              leasekeeper: {}
            initContainers:
              leasekeeper: {}
spec:
  replicas: 1
  selector:
    matchLabels:
      app: helm-controller
  template:
    metadata:
      annotations:
        prometheus.io/port: "8080"
        prometheus.io/scrape: "true"
      labels:
        app: helm-controller
        leasekeeper.io/sidecar: "true"
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        - --log-encoding=json
        - --enable-leader-election=false
        image: registry.example/fluxcd/helm-controller:v1.6.0
        name: manager
        ports:
        - containerPort: 9090
          name: http
        - containerPort: 9440
          name: healthz
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /tmp
          name: tmp
        - name: leasekeeper
          mountPath: /run/leasekeeper
        command:
        - /run/leasekeeper/leasekeeper
        - shim
        - --
        - helm-controller
      serviceAccountName: helm-controller
      terminationGracePeriodSeconds: 600
      volumes:
      - emptyDir: {}
        name: tmp
      - name: leasekeeper
        emptyDir: {medium: Memory, sizeLimit: 48Mi}
      initContainers:
      - name: leasekeeper
        image: localhost/leasekeeper:dev
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - run
        - --health-url=http://127.0.0.1:9440/healthz
        - --lease=helm-controller-leader-election
        - --lease-duration=35s
        - --max-reconcile-time=2h
        - --metrics-url=http://127.0.0.1:8080/metrics
        - --mode=exclusive
        - --ready-url=http://127.0.0.1:9440/readyz
        - --renew-deadline=30s
        - --retry-period=5s
        - --share=/run/leasekeeper
        - --stop-timeout=598s
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - name: LEASEKEEPER_NAMESPACE
          value: $(POD_NAMESPACE)
        - name: LEASEKEEPER_ON_CRASH_LOOP
          value: exit
        - {name: POD_TEMPLATE_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['pod-template-hash']"}}}
        - {name: CONTROLLER_REVISION_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['controller-revision-hash']"}}}
        - {name: LEASEKEEPER_REVISION, value: $(POD_TEMPLATE_HASH)$(CONTROLLER_REVISION_HASH)}
        - name: LEASEKEEPER_HEALTH_FAILURES
          value: "3"
        - name: LEASEKEEPER_HEALTH_PERIOD
          value: 10s
        - name: LEASEKEEPER_HEALTH_TIMEOUT
          value: 1s
        - name: LEASEKEEPER_READY_FAILURES
          value: "3"
        - name: LEASEKEEPER_READY_PERIOD
          value: 10s
        - name: LEASEKEEPER_READY_TIMEOUT
          value: 1s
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
  name: helm-controller-leasekeeper
  namespace: flux-system
  annotations:
    leasekeeper.io/injected-for: Deployment/helm-controller
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [helm-controller-leader-election]
  verbs: [get, update, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: helm-controller-leasekeeper
  namespace: flux-system
  annotations:
    leasekeeper.io/injected-for: Deployment/helm-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: helm-controller-leasekeeper
subjects:
- kind: ServiceAccount
  name: helm-controller
  namespace: flux-system
---
apiVersion: v1
kind: Service
metadata:
  name: notification-controller
  namespace: flux-system
  annotations:
    leasekeeper.io/injected-for: Deployment/notification-controller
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
  - name: http
    port: 80
    targetPort: http
  selector:
    app: notification-controller
    leasekeeper.io/role: leader
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notification-controller
  namespace: flux-system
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
              manager:
                args: {".at": 2, .drop: [--enable-leader-election=false], .put: [--enable-leader-election]}
                volumeMounts:
                  leasekeeper: {}
                command: {".at": 0, .drop: [/run/leasekeeper/leasekeeper, shim, --, notification-controller]}
                livenessProbe:
                  ".at": 2
                  .was:
                    httpGet:
                      path: /healthz
                      port: healthz
                readinessProbe:
                  ".at": 5
                  .was:
                    httpGet:
                      path: /readyz
                      port: healthz
            volumes:
              leasekeeper: {}
            initContainers:
              leasekeeper: {}
spec:
  replicas: 1
  selector:
    matchLabels:
      app: notification-controller
  template:
    metadata:
      annotations:
        prometheus.io/port: "8080"
        prometheus.io/scrape: "true"
      labels:
        app: notification-controller
        leasekeeper.io/sidecar: "true"
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        - --log-encoding=json
        - --enable-leader-election=false
        image: registry.example/fluxcd/notification-controller:v1.6.0
        name: manager
        ports:
        - containerPort: 9090
          name: http
        - containerPort: 9440
          name: healthz
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /tmp
          name: tmp
        - name: leasekeeper
          mountPath: /run/leasekeeper
        command:
        - /run/leasekeeper/leasekeeper
        - shim
        - --
        - notification-controller
      serviceAccountName: notification-controller
      terminationGracePeriodSeconds: 10
      volumes:
      - emptyDir: {}
        name: tmp
      - name: leasekeeper
        emptyDir: {medium: Memory, sizeLimit: 48Mi}
      initContainers:
      - name: leasekeeper
        image: localhost/leasekeeper:dev
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - run
        - --health-url=http://127.0.0.1:9440/healthz
        - --label-pod
        - --lease=notification-controller-leader-election
        - --lease-duration=35s
        - --max-reconcile-time=2h
        - --metrics-url=http://127.0.0.1:8080/metrics
        - --mode=exclusive
        - --ready-url=http://127.0.0.1:9440/readyz
        - --renew-deadline=30s
        - --retry-period=5s
        - --share=/run/leasekeeper
        - --stop-timeout=8s
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - name: LEASEKEEPER_NAMESPACE
          value: $(POD_NAMESPACE)
        - name: LEASEKEEPER_ON_CRASH_LOOP
          value: exit
        - {name: POD_TEMPLATE_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['pod-template-hash']"}}}
        - {name: CONTROLLER_REVISION_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['controller-revision-hash']"}}}
        - {name: LEASEKEEPER_REVISION, value: $(POD_TEMPLATE_HASH)$(CONTROLLER_REVISION_HASH)}
        - name: LEASEKEEPER_HEALTH_FAILURES
          value: "3"
        - name: LEASEKEEPER_HEALTH_PERIOD
          value: 10s
        - name: LEASEKEEPER_HEALTH_TIMEOUT
          value: 1s
        - name: LEASEKEEPER_READY_FAILURES
          value: "3"
        - name: LEASEKEEPER_READY_PERIOD
          value: 10s
        - name: LEASEKEEPER_READY_TIMEOUT
          value: 1s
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
  name: notification-controller-leasekeeper
  namespace: flux-system
  annotations:
    leasekeeper.io/injected-for: Deployment/notification-controller
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [notification-controller-leader-election]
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
  name: notification-controller-leasekeeper
  namespace: flux-system
  annotations:
    leasekeeper.io/injected-for: Deployment/notification-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: notification-controller-leasekeeper
subjects:
- kind: ServiceAccount
  name: notification-controller
  namespace: flux-system

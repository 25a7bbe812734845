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
                livenessProbe:
                  httpGet:
                    path:
                      .was: /healthz
                    port:
                      .was: healthz
                volumeMounts:
                  leasekeeper: {}
                  leasekeeper-account: {}
                lifecycle:
                  postStart:
                    exec:
                      command: {".at": 0, .drop: [/run/leasekeeper/leasekeeper, shim, --hook]}
                env:
                  KUBERNETES_SERVICE_HOST: {}
                  KUBERNETES_SERVICE_PORT: {}
                  KUBERNETES_SERVICE_PORT_HTTPS: {}
            volumes:
              leasekeeper: {}
              leasekeeper-account: {}
            shareProcessNamespace: {}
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
        - --enable-leader-election
        image: registry.example/fluxcd/source-controller:v1.6.0
        livenessProbe:
          httpGet:
            path: /livez
            port: 4040
        name: manager
        ports:
        - containerPort: 9090
          name: http
        - containerPort: 9440
          name: healthz
        readinessProbe:
          httpGet:
            path: /
            port: http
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
        - name: leasekeeper-account
          mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          readOnly: true
        lifecycle:
          postStart:
            exec:
              command: [/run/leasekeeper/leasekeeper, shim, --hook]
        env:
        - name: KUBERNETES_SERVICE_HOST
          value: "127.0.0.1"
        - name: KUBERNETES_SERVICE_PORT
          value: "4041"
        - name: KUBERNETES_SERVICE_PORT_HTTPS
          value: "4041"
      serviceAccountName: source-controller
      terminationGracePeriodSeconds: 10
      volumes:
      - emptyDir: {}
        name: tmp
      - name: leasekeeper
        emptyDir: {medium: Memory, sizeLimit: 48Mi}
      - name: leasekeeper-account
        emptyDir: {medium: Memory, sizeLimit: 8Mi}
      shareProcessNamespace: true
      initContainers:
      - name: leasekeeper
        image: localhost/leasekeeper:dev
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - run
        - --fail-open
        - --found-metrics-url=http://127.0.0.1:8080/metrics
        - --hook
        - --listen=:4040
        - --liveness-url=http://127.0.0.1:9440/healthz
        - --mode=proxy
        - --proxy-listen=127.0.0.1:4041
        - --share=/run/leasekeeper
        - --stop-timeout=8s
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: LEASEKEEPER_MEMORY_LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
        ports:
        - {name: leasekeeper, containerPort: 4040}
        lifecycle: {postStart: {exec: {command: [/leasekeeper, probe, --wait=1m, '--url=http://127.0.0.1:4040/healthz']}}}
        livenessProbe: {httpGet: {path: /healthz, port: 4040}, timeoutSeconds: 5}
        readinessProbe: {httpGet: {path: /in-service, port: 4040}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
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
        - name: leasekeeper-account
          mountPath: /run/leasekeeper/serviceaccount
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
                livenessProbe:
                  httpGet:
                    path:
                      .was: /healthz
                    port:
                      .was: healthz
                volumeMounts:
                  leasekeeper: {}
                  leasekeeper-account: {}
                lifecycle:
                  postStart:
                    exec:
                      command: {".at": 0, .drop: [/run/leasekeeper/leasekeeper, shim, --hook]}
                env:
                  KUBERNETES_SERVICE_HOST: {}
                  KUBERNETES_SERVICE_PORT: {}
                  KUBERNETES_SERVICE_PORT_HTTPS: {}
            volumes:
              leasekeeper: {}
              leasekeeper-account: {}
            shareProcessNamespace: {}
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
        - --enable-leader-election
        image: registry.example/fluxcd/helm-controller:v1.6.0
        livenessProbe:
          httpGet:
            path: /livez
            port: 4040
        name: manager
        ports:
        - containerPort: 9090
          name: http
        - containerPort: 9440
          name: healthz
        readinessProbe:
          httpGet:
            path: /readyz
            port: healthz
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
        - name: leasekeeper-account
          mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          readOnly: true
        lifecycle:
          postStart:
            exec:
              command: [/run/leasekeeper/leasekeeper, shim, --hook]
        env:
        - name: KUBERNETES_SERVICE_HOST
          value: "127.0.0.1"
        - name: KUBERNETES_SERVICE_PORT
          value: "4041"
        - name: KUBERNETES_SERVICE_PORT_HTTPS
          value: "4041"
      serviceAccountName: helm-controller
      terminationGracePeriodSeconds: 600
      volumes:
      - emptyDir: {}
        name: tmp
      - name: leasekeeper
        emptyDir: {medium: Memory, sizeLimit: 48Mi}
      - name: leasekeeper-account
        emptyDir: {medium: Memory, sizeLimit: 8Mi}
      shareProcessNamespace: true
      initContainers:
      - name: leasekeeper
        image: localhost/leasekeeper:dev
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - run
        - --fail-open
        - --found-metrics-url=http://127.0.0.1:8080/metrics
        - --hook
        - --listen=:4040
        - --liveness-url=http://127.0.0.1:9440/healthz
        - --mode=proxy
        - --proxy-listen=127.0.0.1:4041
        - --share=/run/leasekeeper
        - --stop-timeout=598s
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: LEASEKEEPER_MEMORY_LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
        ports:
        - {name: leasekeeper, containerPort: 4040}
        lifecycle: {postStart: {exec: {command: [/leasekeeper, probe, --wait=1m, '--url=http://127.0.0.1:4040/healthz']}}}
        livenessProbe: {httpGet: {path: /healthz, port: 4040}, timeoutSeconds: 5}
        readinessProbe: {httpGet: {path: /in-service, port: 4040}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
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
        - name: leasekeeper-account
          mountPath: /run/leasekeeper/serviceaccount
---
apiVersion: v1
kind: Service
metadata:
  name: notification-controller
  namespace: flux-system
spec:
  ports:
  - name: http
    port: 80
    targetPort: http
  selector:
    app: notification-controller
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
                livenessProbe:
                  httpGet:
                    path:
                      .was: /healthz
                    port:
                      .was: healthz
                volumeMounts:
                  leasekeeper: {}
                  leasekeeper-account: {}
                lifecycle:
                  postStart:
                    exec:
                      command: {".at": 0, .drop: [/run/leasekeeper/leasekeeper, shim, --hook]}
                env:
                  KUBERNETES_SERVICE_HOST: {}
                  KUBERNETES_SERVICE_PORT: {}
                  KUBERNETES_SERVICE_PORT_HTTPS: {}
            volumes:
              leasekeeper: {}
              leasekeeper-account: {}
            shareProcessNamespace: {}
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
        - --enable-leader-election
        image: registry.example/fluxcd/notification-controller:v1.6.0
        livenessProbe:
          httpGet:
            path: /livez
            port: 4040
        name: manager
        ports:
        - containerPort: 9090
          name: http
        - containerPort: 9440
          name: healthz
        readinessProbe:
          httpGet:
            path: /readyz
            port: healthz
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
        - name: leasekeeper-account
          mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          readOnly: true
        lifecycle:
          postStart:
            exec:
              command: [/run/leasekeeper/leasekeeper, shim, --hook]
        env:
        - name: KUBERNETES_SERVICE_HOST
          value: "127.0.0.1"
        - name: KUBERNETES_SERVICE_PORT
          value: "4041"
        - name: KUBERNETES_SERVICE_PORT_HTTPS
          value: "4041"
      serviceAccountName: notification-controller
      terminationGracePeriodSeconds: 10
      volumes:
      - emptyDir: {}
        name: tmp
      - name: leasekeeper
        emptyDir: {medium: Memory, sizeLimit: 48Mi}
      - name: leasekeeper-account
        emptyDir: {medium: Memory, sizeLimit: 8Mi}
      shareProcessNamespace: true
      initContainers:
      - name: leasekeeper
        image: localhost/leasekeeper:dev
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - run
        - --fail-open
        - --found-metrics-url=http://127.0.0.1:8080/metrics
        - --hook
        - --listen=:4040
        - --liveness-url=http://127.0.0.1:9440/healthz
        - --mode=proxy
        - --proxy-listen=127.0.0.1:4041
        - --share=/run/leasekeeper
        - --stop-timeout=8s
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: LEASEKEEPER_MEMORY_LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
        ports:
        - {name: leasekeeper, containerPort: 4040}
        lifecycle: {postStart: {exec: {command: [/leasekeeper, probe, --wait=1m, '--url=http://127.0.0.1:4040/healthz']}}}
        livenessProbe: {httpGet: {path: /healthz, port: 4040}, timeoutSeconds: 5}
        readinessProbe: {httpGet: {path: /in-service, port: 4040}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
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
        - name: leasekeeper-account
          mountPath: /run/leasekeeper/serviceaccount

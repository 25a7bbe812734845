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
                volumeMounts:
                  leasekeeper: {}
                lifecycle:
                  postStart:
                    exec:
                      command: {".at": 0, .drop: [/run/leasekeeper/leasekeeper, shim, --hook]}
                env:
                  KUBERNETES_SERVICE_HOST: {}
                  KUBERNETES_SERVICE_PORT: {}
            volumes:
              leasekeeper: {}
            shareProcessNamespace: {}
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
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
          - name: leasekeeper
            mountPath: /run/leasekeeper
          - name: leasekeeper
            mountPath: /var/run/secrets/kubernetes.io/serviceaccount
            subPath: serviceaccount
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
      volumes:
      - name: leasekeeper
        emptyDir: {medium: Memory, sizeLimit: 48Mi}
      shareProcessNamespace: true
      initContainers:
      - name: leasekeeper
        image: localhost/leasekeeper:dev
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - run
        - --hook
        - --listen=:4040
        - --mode=proxy
        - --proxy-listen=127.0.0.1:4041
        - --share=/run/leasekeeper
        - --stop-timeout=28s
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        ports:
        - {name: leasekeeper, containerPort: 4040}
        startupProbe: {exec: {command: [/leasekeeper, probe, '--url=http://127.0.0.1:4040/healthz']}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 60}
        livenessProbe: {httpGet: {path: /healthz, port: 4040}, timeoutSeconds: 5}
        resources:
          requests: {cpu: 10m, memory: 48Mi}
          limits: {memory: 128Mi}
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
                env:
                  KUBERNETES_SERVICE_HOST: {}
                  KUBERNETES_SERVICE_PORT: {}
                livenessProbe:
                  httpGet:
                    port:
                      .was: http-healthz
                volumeMounts:
                  leasekeeper: {}
                lifecycle:
                  postStart:
                    exec:
                      command: {".at": 0, .drop: [/run/leasekeeper/leasekeeper, shim, --hook]}
            volumes:
              leasekeeper: {}
            shareProcessNamespace: {}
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
          ports:
          - containerPort: 9403
            name: http-healthz
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          env:
          - name: POD_NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
          - name: KUBERNETES_SERVICE_HOST
            value: "127.0.0.1"
          - name: KUBERNETES_SERVICE_PORT
            value: "4041"
          # A comment above a probe, as the chart has one.
          livenessProbe:
            httpGet:
              port: 4040
              path: /livez
              scheme: HTTP
            initialDelaySeconds: 10
            periodSeconds: 10
            timeoutSeconds: 15
            failureThreshold: 8
          volumeMounts:
          - name: leasekeeper
            mountPath: /run/leasekeeper
          - name: leasekeeper
            mountPath: /var/run/secrets/kubernetes.io/serviceaccount
            subPath: serviceaccount
            readOnly: true
          lifecycle:
            postStart:
              exec:
                command: [/run/leasekeeper/leasekeeper, shim, --hook]
      nodeSelector:
        kubernetes.io/os: linux
      volumes:
      - name: leasekeeper
        emptyDir: {medium: Memory, sizeLimit: 48Mi}
      shareProcessNamespace: true
      initContainers:
      - name: leasekeeper
        image: localhost/leasekeeper:dev
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - run
        - --hook
        - --listen=:4040
        - --liveness-url=http://127.0.0.1:9403/livez
        - --mode=proxy
        - --proxy-listen=127.0.0.1:4041
        - --share=/run/leasekeeper
        - --stop-timeout=28s
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        ports:
        - {name: leasekeeper, containerPort: 4040}
        startupProbe: {exec: {command: [/leasekeeper, probe, '--url=http://127.0.0.1:4040/healthz']}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 60}
        livenessProbe: {httpGet: {path: /healthz, port: 4040}, timeoutSeconds: 5}
        resources:
          requests: {cpu: 10m, memory: 48Mi}
          limits: {memory: 128Mi}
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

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
spec:
  ports:
  - name: https
    port: 8443
  selector:
    control-plane: controller-manager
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
                      .was: 8081
                volumeMounts:
                  leasekeeper: {}
                  leasekeeper-account: {}
                  .was: []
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
              .was: []
            shareProcessNamespace: {}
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
        leasekeeper.io/sidecar: "true"
    spec:
      containers:
      - args:
        - --metrics-bind-address=:8443
        - --leader-elect
        - --health-probe-bind-address=:8081
        command:
        - /manager
        image: registry.example/widget:v1.2.0
        livenessProbe:
          httpGet:
            path: /livez
            port: 4040
          initialDelaySeconds: 15
          periodSeconds: 20
        name: manager
        ports: []
        readinessProbe:
          httpGet:
            path: /readyz
            port: 8081
          periodSeconds: 10
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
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
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: widget-controller-manager
      terminationGracePeriodSeconds: 10
      volumes:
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
        - --found-metrics-url=https://127.0.0.1:8443/metrics
        - --hook
        - --listen=:4040
        - --liveness-url=http://127.0.0.1:8081/healthz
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

# In the shape of ingress-nginx's chart.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingress-nginx-controller
  namespace: ingress-nginx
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
            shareProcessNamespace: {}
            initContainers:
              leasekeeper: {}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ingress-nginx
  replicas: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ingress-nginx
        leasekeeper.io/sidecar: "true"
    spec:
      containers:
        - name: controller
          image: registry.example/ingress-nginx/controller:v1.13.0@sha256:0000000000000000000000000000000000000000000000000000000000000000
          lifecycle: 
            preStop:
              exec:
                command:
                - /wait-shutdown
          args: 
            - /nginx-ingress-controller
            - --election-id=ingress-nginx-leader
            - --configmap=$(POD_NAMESPACE)/ingress-nginx-controller
          securityContext: 
            runAsNonRoot: true
            runAsUser: 101
            allowPrivilegeEscalation: false
            seccompProfile: 
              type: RuntimeDefault
            capabilities:
              drop: [ALL]
              add: [NET_BIND_SERVICE]
          livenessProbe: 
            failureThreshold: 5
            httpGet: {path: /healthz, port: 10254, scheme: HTTP}
          readinessProbe: 
            httpGet: {path: /healthz, port: 10254, scheme: HTTP}
          ports:
            - name: http
              containerPort: 80
      serviceAccountName: ingress-nginx
      terminationGracePeriodSeconds: 300
      shareProcessNamespace: true
      initContainers:
      - name: leasekeeper
        image: localhost/leasekeeper:dev
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - run
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - name: LEASEKEEPER_NAMESPACE
          value: $(POD_NAMESPACE)
        - name: LEASEKEEPER_ATTACH
          value: nginx-ingress-controller
        - name: LEASEKEEPER_LEASE
          value: ingress-nginx-controller-leasekeeper
        - name: LEASEKEEPER_MAX_OUTAGE
          value: "0"
        - name: LEASEKEEPER_MODE
          value: always-on
        - name: LEASEKEEPER_READY_URL
          value: http://127.0.0.1:10254/healthz
        - name: LEASEKEEPER_STOP_TIMEOUT
          value: 298s
        - name: LEASEKEEPER_WATCH_LEASE
          value: ingress-nginx-leader
        ports:
        - {name: leasekeeper, containerPort: 4040}
        livenessProbe: {httpGet: {path: /healthz, port: 4040}, timeoutSeconds: 5}
        readinessProbe: {httpGet: {path: /in-service, port: 4040}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          capabilities: {drop: [ALL]}
          runAsUser: 101
          seccompProfile: {type: RuntimeDefault}
        resources: {requests: {cpu: 10m, memory: 48Mi}, limits: {memory: 128Mi}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ingress-nginx-controller-leasekeeper
  namespace: ingress-nginx
  annotations:
    leasekeeper.io/injected-for: Deployment/ingress-nginx-controller
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [ingress-nginx-controller-leasekeeper]
  verbs: [get, update, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [ingress-nginx-controller-leasekeeper-restart]
  verbs: [get, update]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [ingress-nginx-leader]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ingress-nginx-controller-leasekeeper
  namespace: ingress-nginx
  annotations:
    leasekeeper.io/injected-for: Deployment/ingress-nginx-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ingress-nginx-controller-leasekeeper
subjects:
- kind: ServiceAccount
  name: ingress-nginx
  namespace: ingress-nginx

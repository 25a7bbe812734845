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
spec:
  selector:
    matchLabels: {app: cainjector}
  template:
    metadata:
      labels: {app: cainjector}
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
---
# Source: cert-manager/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cert-manager
  namespace: cert-manager
spec:
  replicas: 1
  selector:
    matchLabels: {app: cert-manager}
  template:
    metadata:
      labels: {app: cert-manager}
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
          # A comment above a probe, as the chart has one.
          livenessProbe:
            httpGet:
              port: http-healthz
              path: /livez
              scheme: HTTP
            initialDelaySeconds: 10
            periodSeconds: 10
            timeoutSeconds: 15
            failureThreshold: 8
      nodeSelector:
        kubernetes.io/os: linux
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

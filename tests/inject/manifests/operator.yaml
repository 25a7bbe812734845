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
        - --leader-elect
        - --health-probe-bind-address=:8081
        command:
        - /manager
        image: registry.example/widget:v1.2.0
        livenessProbe:
          httpGet:
            path: /healthz
            port: 8081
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
        volumeMounts: []
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: widget-controller-manager
      terminationGracePeriodSeconds: 10
      volumes: []

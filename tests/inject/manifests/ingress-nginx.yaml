# In the shape of ingress-nginx's chart.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingress-nginx-controller
  namespace: ingress-nginx
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ingress-nginx
  replicas: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ingress-nginx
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

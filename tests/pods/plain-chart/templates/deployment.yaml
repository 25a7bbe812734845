apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller
spec:
  replicas: 2
  selector:
    matchLabels: {app: controller}
  template:
    metadata:
      labels: {app: controller}
    spec:
      serviceAccountName: controller
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: controller
          image: localhost/controller:test
          # It refuses to start while its own election is on.
          command:
            - sh
            - -c
            - '[ "$0" = --leader-elect=false ] && exec /test-controller /site/record follow=/site/orders listen=8081'
          args: [--leader-elect]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          ports:
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          volumeMounts:
            - {name: site, mountPath: /site}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumes:
        - {name: site, persistentVolumeClaim: {claimName: site}}

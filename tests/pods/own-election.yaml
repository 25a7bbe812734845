# The test controller before it has a sidecar. Its election is client-go's, borrowed from a
# kube-controller-manager: it works from when that wins until that exits.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller
spec:
  replicas: 2
  selector:
    matchLabels: &labels {app.kubernetes.io/name: leasekeeper, app.kubernetes.io/instance: controller}
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: controller
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: controller
          image: localhost/controller:test
          command:
            - sh
            - -c
            - |
              trap exit TERM
              /site/kube-controller-manager --controllers=ttl --secure-port=0 \
                --leader-elect-resource-name=controller --leader-elect-resource-namespace=$POD_NAMESPACE \
                2>/site/$POD_NAME.elector &
              elector=$!
              until grep -qi 'successfully acquired lease' /site/$POD_NAME.elector; do sleep 0.2; done
              /test-controller /site/record &
              wait $elector
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          volumeMounts:
            - {name: site, mountPath: /site}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumes:
        - {name: site, persistentVolumeClaim: {claimName: site}}

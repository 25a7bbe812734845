# In the shape of the Intel power manager's Deployment, whose hostPath is outside the restricted profile.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller-manager
  namespace: intel-power
spec:
  selector:
    matchLabels: {app: power}
  template:
    metadata:
      labels: {app: power}
    spec:
      containers:
        - name: manager
          image: intel/power-operator:v2.5.0
          command:
            - /manager
          args:
            - --enable-leader-election
            - --zap-log-level
            - "3"
          resources:
            limits: {cpu: 100m, memory: 64Mi}
          volumeMounts:
            - {name: cgroup, mountPath: /sys/fs/cgroup, readOnly: true}
      volumes:
        - {name: cgroup, hostPath: {path: /sys/fs/cgroup}}

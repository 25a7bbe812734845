# A chart with a Deployment of its own, which takes the sidecar from leasekeeper's named templates:
#   helm install my-controller examples/parent-chart --dependency-update
apiVersion: v2
name: my-controller
version: 1.0.0
dependencies:
  - name: leasekeeper
    version: ">=0.1.0"
    repository: file://../../charts/leasekeeper

image: localhost/my-controller:v1

leasekeeper:
  replicaCount: 2
  lease:
    name: my-controller
  podSelector:
    app: my-controller

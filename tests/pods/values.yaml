# The test controller, writing its record of work where the tests can read it.
controller:
  image: {repository: localhost/controller, tag: test}
  command: [/test-controller, /site/record, follow=/site/orders]
  env:
    - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  volumeMounts:
    - {name: site, mountPath: /site}
volumes:
  - {name: site, persistentVolumeClaim: {claimName: site}}
sidecar:
  env: [{name: LEASEKEEPER_MIN_READY_TIME, value: 2s}]
serviceAccount:
  name: controller
# Far beyond the tests' patience, so a pod that waits it out fails its case.
terminationGracePeriodSeconds: 600

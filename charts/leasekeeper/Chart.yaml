apiVersion: v2
name: leasekeeper
description: Holds a Kubernetes Lease for a controller, and pauses or restarts it when the API server struggles
type: application
# Of the program too.
version: &version 0.4.0
appVersion: *version
# Native sidecars and flowcontrol/v1.
kubeVersion: ">=1.29.0-0"
keywords: [leader-election, lease, sidecar, controller]

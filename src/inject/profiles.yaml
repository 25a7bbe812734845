# What inject knows of real controllers, for exclusive and always-on mode. The build embeds this file.
#
# images          Endings of the image's repository that choose the profile.
# upstream        The repository, without its registry, of the images that have the entry point. Default: those endings.
# flags           Defaults for the flags of inject and run.
# exclusive       More of them, for exclusive mode only.
# election        The controller's own Lease and timings, where no argument gives them.
# lease-argument  The argument that names its Lease, if that is not a usual one.
# unless          For a flag, the controller's argument that makes the value here wrong. The flag must then be given.
# elects          Its own election is on without any switch.
# alone           What else to know about restarting its only replica.

# Programs with that argument have a namespace of their own, often kube-system.
generic: &generic
  unless: {namespace: --leader-elect-resource-name}

# The scaffold compiles its Lease's name in, as LeaderElectionID in cmd/main.go, so --lease must give it.
kubebuilder:
  <<: *generic
  flags: {entrypoint: /manager}

# From fluxcd/pkg's runtime/leaderelection, and each controller's main.go and Dockerfile. A label selector puts
# a hash in the Lease's name. Some images start tini first; the shim does its job. Flux lets one reconciliation
# run as long as the object's own timeout, which is often above run's default for --max-reconcile-time.
flux-kustomize-controller: &flux
  images: [fluxcd/kustomize-controller]
  flags:
    <<: &flux-flags {max-reconcile-time: 2h, metrics-url: "http://127.0.0.1:8080/metrics"}
    entrypoint: kustomize-controller
  exclusive: &flux-off {election-off: --enable-leader-election=false}
  election:
    <<: &flux-timings {lease-duration: 35s, renew-deadline: 30s, retry-period: 5s}
    lease: kustomize-controller-leader-election
  unless: {lease: --watch-label-selector, metrics-url: --metrics-addr}

flux-helm-controller:
  <<: *flux
  images: [fluxcd/helm-controller]
  flags: {<<: *flux-flags, entrypoint: helm-controller}
  election: {<<: *flux-timings, lease: helm-controller-leader-election}

flux-image-reflector-controller:
  <<: *flux
  images: [fluxcd/image-reflector-controller]
  flags: {<<: *flux-flags, entrypoint: image-reflector-controller}
  election: {<<: *flux-timings, lease: image-reflector-controller-leader-election}

flux-image-automation-controller:
  <<: *flux
  images: [fluxcd/image-automation-controller]
  flags: {<<: *flux-flags, entrypoint: image-automation-controller}
  election: {<<: *flux-timings, lease: image-automation-controller-leader-election}

# These three answer through a Service.
flux-source-controller:
  <<: *flux
  images: [fluxcd/source-controller]
  flags: {<<: *flux-flags, entrypoint: source-controller}
  exclusive: {<<: *flux-off, ready-when: leading}
  election: {<<: *flux-timings, lease: source-controller-leader-election}

flux-source-watcher:
  <<: *flux
  images: [fluxcd/source-watcher]
  flags: {<<: *flux-flags, entrypoint: source-watcher}
  exclusive: {<<: *flux-off, ready-when: leading}
  election: {<<: *flux-timings, lease: source-watcher-leader-election}

flux-notification-controller:
  <<: *flux
  images: [fluxcd/notification-controller]
  flags: {<<: *flux-flags, entrypoint: notification-controller}
  exclusive: {<<: *flux-off, label-pod: "true"}
  election: {<<: *flux-timings, lease: notification-controller-leader-election}

# Every replica serves traffic, and a shim would strip the file capability that lets it bind ports 80 and 443.
# From pkg/flags/flags.go and rootfs/Dockerfile.
ingress-nginx:
  images: [ingress-nginx/controller, ingress-nginx/controller-chroot]
  flags: {mode: always-on, attach: nginx-ingress-controller}
  election: {lease: ingress-controller-leader}
  lease-argument: --election-id
  elects: true
  alone: it also clears every Ingress's address unless it has --update-status-on-shutdown=false

# From hack/containers and internal/apis/config/shared/v1alpha1/defaults.go. A --config file can move the Lease.
cert-manager: &cert-manager
  images: [cert-manager-controller]
  upstream: jetstack/cert-manager-controller
  flags: {entrypoint: /app/cmd/controller/controller}
  exclusive: {election-off: --leader-elect=false}
  election:
    <<: &cert-manager-election {namespace: kube-system, lease-duration: 60s, renew-deadline: 40s, retry-period: 15s}
    lease: cert-manager-controller
  unless: {namespace: --config}
  elects: true

cert-manager-cainjector:
  <<: *cert-manager
  images: [cert-manager-cainjector]
  upstream: jetstack/cert-manager-cainjector
  flags: {entrypoint: /app/cmd/cainjector/cainjector}
  election: {<<: *cert-manager-election, lease: cert-manager-cainjector-leader-election}

# From build/manager/main.go as it last stood. Early versions named the Lease 6846766c.intel.com.
intel-power-manager:
  images: [intel/power-operator]
  flags: {entrypoint: /manager, metrics-url: "http://127.0.0.1:8080/metrics"}
  exclusive: {election-off: --enable-leader-election=false}
  election: {lease: power-operator-6846766c, lease-duration: 30s, renew-deadline: 20s}
  unless: {metrics-url: --metrics-addr}
  elects: true

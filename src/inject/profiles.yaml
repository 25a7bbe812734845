# What inject knows of real controllers, for exclusive and always-on mode. The build embeds this file.
#
# images    Endings of the image's repository that choose the profile.
# upstream  The repository, without its registry, of the images that have the entry point. Default: those endings.
# program   The base name of the container's command that chooses it, when no image does.
# switches  Arguments that turn the controller's own election on. Exclusive mode sets them to false.
# settings  Defaults for the flags of inject and run.
# own       The controller's own Lease, timings and metrics address, each read from the first of its `flags`
#           that it is given. Otherwise `default` holds, except with the flag `unless`, which makes it unknown.
# serves    It answers through a Service, even if that is not among the manifests.
# elects    Its own election is on without any switch.
# disabler  An argument that, when present, means that it holds no election.
# alone     What else to know about restarting its only replica.

# Flags of controller-runtime programs and of the Kubernetes components.
generic: &generic
  switches: [--leader-elect, --enable-leader-election, --leader-election, --enable-leader-elect]
  own:
    lease: {flags: [--leader-election-id, --leader-elect-resource-name, --leader-elect-id]}
    namespace:
      flags: [--leader-election-namespace, --leader-elect-resource-namespace, --leader-elect-namespace]
      unless: --leader-elect-resource-name  # Programs with this flag have a default of their own, often kube-system.
    lease-duration: {flags: [--leader-election-lease-duration, --leader-elect-lease-duration]}
    renew-deadline: {flags: [--leader-election-renew-deadline, --leader-elect-renew-deadline]}
    retry-period: {flags: [--leader-election-retry-period, --leader-elect-retry-period]}

# The scaffold compiles its Lease's name in, as LeaderElectionID in cmd/main.go, so --lease must give it.
kubebuilder:
  <<: *generic
  program: manager
  settings: {entrypoint: /manager}

# From fluxcd/pkg's runtime/leaderelection, and each controller's main.go and Dockerfile. A label selector puts
# a hash in the Lease's name. Some images start tini first; the shim does its job. Flux lets one reconciliation
# run as long as the object's own timeout, which is often above run's default for --max-reconcile-time.
flux-source-controller:
  images: [fluxcd/source-controller]
  serves: true
  switches: [--enable-leader-election]
  settings:
    <<: &flux-settings {election-off: --enable-leader-election=false, max-reconcile-time: 2h}
    entrypoint: source-controller
  own:
    <<: &flux-own
      lease-duration: {flags: [--leader-election-lease-duration], default: 35s}
      renew-deadline: {flags: [--leader-election-renew-deadline], default: 30s}
      retry-period: {flags: [--leader-election-retry-period], default: 5s}
      metrics: {flags: [--metrics-addr], default: ":8080"}
    lease: {default: source-controller-leader-election, unless: --watch-label-selector}

flux-kustomize-controller:
  images: [fluxcd/kustomize-controller]
  switches: [--enable-leader-election]
  settings: {<<: *flux-settings, entrypoint: kustomize-controller}
  own:
    <<: *flux-own
    lease: {default: kustomize-controller-leader-election, unless: --watch-label-selector}

flux-helm-controller:
  images: [fluxcd/helm-controller]
  switches: [--enable-leader-election]
  settings: {<<: *flux-settings, entrypoint: helm-controller}
  own:
    <<: *flux-own
    lease: {default: helm-controller-leader-election, unless: --watch-label-selector}

flux-notification-controller:
  images: [fluxcd/notification-controller]
  serves: true
  switches: [--enable-leader-election]
  settings: {<<: *flux-settings, entrypoint: notification-controller}
  own:
    <<: *flux-own
    lease: {default: notification-controller-leader-election, unless: --watch-label-selector}

flux-image-reflector-controller:
  images: [fluxcd/image-reflector-controller]
  switches: [--enable-leader-election]
  settings: {<<: *flux-settings, entrypoint: image-reflector-controller}
  own:
    <<: *flux-own
    lease: {default: image-reflector-controller-leader-election, unless: --watch-label-selector}

flux-image-automation-controller:
  images: [fluxcd/image-automation-controller]
  switches: [--enable-leader-election]
  settings: {<<: *flux-settings, entrypoint: image-automation-controller}
  own:
    <<: *flux-own
    lease: {default: image-automation-controller-leader-election, unless: --watch-label-selector}

flux-source-watcher:
  images: [fluxcd/source-watcher]
  serves: true
  switches: [--enable-leader-election]
  settings: {<<: *flux-settings, entrypoint: source-watcher}
  own:
    <<: *flux-own
    lease: {default: source-watcher-leader-election, unless: --watch-label-selector}

# Every replica serves traffic, and a shim would strip the file capability that lets it bind ports 80 and 443.
# From pkg/flags/flags.go and rootfs/Dockerfile.
ingress-nginx:
  images: [ingress-nginx/controller, ingress-nginx/controller-chroot]
  elects: true
  settings: {mode: always-on, attach: nginx-ingress-controller}
  own:
    lease: {flags: [--election-id], default: ingress-controller-leader}
  disabler: --disable-leader-election
  alone: it also clears every Ingress's address unless it has --update-status-on-shutdown=false

# From hack/containers and internal/apis/config/shared/v1alpha1/defaults.go. A --config file can move the Lease.
cert-manager:
  images: [cert-manager-controller]
  upstream: jetstack/cert-manager-controller
  elects: true
  switches: [--leader-elect]
  settings: {entrypoint: /app/cmd/controller/controller, election-off: --leader-elect=false}
  own:
    <<: &cert-manager-own
      namespace: {flags: [--leader-election-namespace], default: kube-system, unless: --config}
      lease-duration: {flags: [--leader-election-lease-duration], default: 60s}
      renew-deadline: {flags: [--leader-election-renew-deadline], default: 40s}
      retry-period: {flags: [--leader-election-retry-period], default: 15s}
    lease: {default: cert-manager-controller}

cert-manager-cainjector:
  images: [cert-manager-cainjector]
  upstream: jetstack/cert-manager-cainjector
  elects: true
  switches: [--leader-elect]
  settings: {entrypoint: /app/cmd/cainjector/cainjector, election-off: --leader-elect=false}
  own:
    <<: *cert-manager-own
    lease: {default: cert-manager-cainjector-leader-election}

# From build/manager/main.go as it last stood. Early versions named the Lease 6846766c.intel.com.
intel-power-manager:
  images: [intel/power-operator]
  elects: true
  switches: [--enable-leader-election]
  settings: {entrypoint: /manager, election-off: --enable-leader-election=false}
  own:
    lease: {default: power-operator-6846766c}
    lease-duration: {default: 30s}
    renew-deadline: {default: 20s}
    metrics: {flags: [--metrics-addr], default: ":8080"}

apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /run/volume-plugins
clusterDNS: [10.96.0.1]
clusterDomain: cluster.local
resolvConf: ""

# Nothing outside the node's network namespace can reach the kubelet.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}

# The node shares a machine: it reserves nothing, changes no limits, and minds nobody else's swap or disk.
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
oomScoreAdj: 0
maxOpenFiles: 0
makeIPTablesUtilChains: false
failSwapOn: false
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100

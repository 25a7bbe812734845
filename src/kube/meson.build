kube_sources = files(
  'api.cpp',
  'base64.cpp',
  'cluster.cpp',
  'collections.cpp',
  'config_file.cpp',
  'credentials.cpp',
  'exec_plugin.cpp',
  'http.cpp',
  'key_pair.cpp',
  'kubeconfig.cpp',
  'lease_json.cpp',
  'leases.cpp',
  'names.cpp',
  'permissions.cpp',
  'pods.cpp',
  'proxy.cpp',
  'url.cpp',
  'watch_stream.cpp',
)
kube_needs = [yaml_dep, curl, libcrypto]

kube_dep = declare_dependency(
  dependencies: kube_needs,
  link_with: static_library('kube', kube_sources, dependencies: kube_needs),
)

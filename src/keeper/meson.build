keeper_sources = files(
  'api_access.cpp',
  'calls.cpp',
  'controller_metrics.cpp',
  'events.cpp',
  'http_server.cpp',
  'journal.cpp',
  'keeper.cpp',
  'metrics.cpp',
  'pod_chore.cpp',
  'routes.cpp',
)
keeper_needs = [kube_dep, process_dep, prometheus]

keeper_dep = declare_dependency(
  dependencies: keeper_needs,
  link_with: static_library('keeper', keeper_sources, dependencies: keeper_needs),
)

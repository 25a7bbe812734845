keeper_sources = files(
  'api_access.cpp',
  'calls.cpp',
  'controller_metrics.cpp',
  'controller_probes.cpp',
  'events.cpp',
  'greeting.cpp',
  'http_server.cpp',
  'journal.cpp',
  'keeper.cpp',
  'lease_memory.cpp',
  'listen.cpp',
  'metrics.cpp',
  'parent.cpp',
  'pod_request.cpp',
  'relay_link.cpp',
  'relay_state.cpp',
  'routes.cpp',
  'service_account.cpp',
  'stand_in.cpp',
)
keeper_needs = [relay_dep, process_dep, prometheus]

keeper_dep = declare_dependency(
  dependencies: keeper_needs,
  link_with: static_library('keeper', keeper_sources, dependencies: keeper_needs),
)

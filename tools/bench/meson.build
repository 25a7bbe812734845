bench = executable(
  'bench',
  files(
    'audit.cpp',
    'cached.cpp',
    'connections.cpp',
    'cost.cpp',
    'fleet.cpp',
    'group.cpp',
    'growth.cpp',
    'leases.cpp',
  'main.cpp',
    'outage.cpp',
    'reconcile.cpp',
    'relay.cpp',
    'relay_memory.cpp',
    'report.cpp',
    'samples.cpp',
    'succession.cpp',
  ),
  dependencies: [cli_dep, tools_dep],
  override_options: test_options,
)
alias_target('bench', bench, executable('idle-controller', 'idle_controller.cpp'), test_controller)

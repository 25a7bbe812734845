# The model is optimised like the product, because long runs spend their time in it.
simulation_model = static_library(
  'simulation',
  files(
    'chaos.cpp',
    'client_go.cpp',
    'cluster.cpp',
    'keeper.cpp',
    'line.cpp',
    'machine.cpp',
    'proxied_controller.cpp',
    'referee.cpp',
    'relay.cpp',
    'server.cpp',
    'shim.cpp',
    'world.cpp',
  ),
  include_directories: tests_include,
  dependencies: core_dep,
)

test(
  'simulation',
  executable(
    'simulation',
    files('../unit_main.cpp', 'chaos_test.cpp', 'many_leases_test.cpp', 'outage_test.cpp', 'pressure_test.cpp', 'proxy_test.cpp', 'restart_test.cpp', 'safety_test.cpp', 'twin_test.cpp', 'verdicts_test.cpp'),
    link_with: simulation_model,
    dependencies: [core_dep, doctest_dep],
    override_options: test_options + ['unity=off'],
  ),
  timeout: 600,
)

field_results = static_library('field-results', 'results.cpp', dependencies: tools_dep, override_options: test_options)
field_tests = executable(
  'results-tests',
  files('../../tests/unit_main.cpp', '../../tests/field/results_test.cpp'),
  dependencies: [doctest_dep, tools_dep],
  link_with: field_results,
  override_options: test_options,
)
test('field-results', field_tests)

field = executable(
  'field',
  files(
    'faults.cpp',
    'kubelet.cpp',
    'lane.cpp',
    'main.cpp',
    'manifest.cpp',
    'pod.cpp',
    'program.cpp',
    'sandbox.cpp',
    'stage.cpp',
    'workload.cpp',
    'world.cpp',
  ),
  files(
    'programs/cert_manager.cpp',
    'programs/envoy_gateway.cpp',
    'programs/flux.cpp',
    'programs/kubernetes.cpp',
    'programs/opentofu.cpp',
    'programs/prometheus.cpp',
    'programs/traefik.cpp',
    'programs/watchers.cpp',
  ),
  dependencies: [cli_dep, tools_dep],
  link_with: field_results,
  override_options: test_options,
)
alias_target('field', field, leasekeeper)

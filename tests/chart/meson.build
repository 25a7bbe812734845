executable(
  'chart-tests',
  files('chart.cpp', 'render_test.cpp', 'server_test.cpp', 'values_test.cpp'),
  dependencies: [cli_dep, e2e_dep],
  override_options: test_options,
)

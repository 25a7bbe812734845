executable(
  'chart-tests',
  files('chart.cpp', 'copies_test.cpp', 'injector_test.cpp', 'render_test.cpp', 'server_test.cpp', 'values_test.cpp'),
  dependencies: [cli_dep, e2e_dep, yaml_cpp],
  override_options: test_options,
)

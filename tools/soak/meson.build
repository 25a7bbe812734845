checker = static_library(
  'checker',
  files('checker.cpp', 'history.cpp'),
  dependencies: tools_dep,
  override_options: test_options,
)
checker_tests = executable(
  'checker-tests',
  files('../../tests/unit_main.cpp', '../../tests/soak/checker_test.cpp'),
  dependencies: [doctest_dep, tools_dep],
  link_with: checker,
  override_options: test_options,
)
test('soak-checker', checker_tests)

soak = executable(
  'soak',
  files('cluster.cpp', 'faults.cpp', 'hooked_member.cpp', 'main.cpp', 'member.cpp', 'report.cpp', 'usage.cpp', 'world.cpp'),
  dependencies: [cli_dep, tools_dep],
  link_with: checker,
  override_options: test_options,
)
alias_target('soak', soak, test_controller, leasekeeper)

# The runner, which tests/pods uses too.
e2e_needs = [support_dep, doctest_dep]
e2e_dep = declare_dependency(
  dependencies: e2e_needs,
  link_with: static_library('e2e', files('e2e.cpp', 'main.cpp'), dependencies: e2e_needs, override_options: test_options),
)

e2e_sources = files(
  'always_on_test.cpp',
  'bad_server_test.cpp',
  'client_go_test.cpp',
  'commands_test.cpp',
  'connections_test.cpp',
  'crash_test.cpp',
  'credentials_test.cpp',
  'doctor_test.cpp',
  'demo_test.cpp',
  'election_test.cpp',
  'false_alarm_test.cpp',
  'faults_test.cpp',
  'foreign_lease_test.cpp',
  'http_test.cpp',
  'incidents_test.cpp',
  'outage_test.cpp',
  'pressure_test.cpp',
  'reporting_test.cpp',
  'requests_test.cpp',
  'rig_test.cpp',
  'sidecar_test.cpp',
  'stuck_test.cpp',
  'supervision_test.cpp',
  'usage_test.cpp',
)

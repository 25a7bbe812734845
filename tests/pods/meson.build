executable(
  'pod-tests',
  files(
    'fault_test.cpp',
    'fence_test.cpp',
    'forms_test.cpp',
    'inject_test.cpp',
    'release.cpp',
    'rollout_test.cpp',
  ),
  dependencies: e2e_dep,
  override_options: test_options,
)

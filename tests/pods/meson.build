executable(
  'pod-tests',
  files(
    'fault_test.cpp',
    'fence_test.cpp',
    'forms_test.cpp',
    'hook_test.cpp',
    'inject_test.cpp',
    'label_test.cpp',
    'proxy_test.cpp',
    'release.cpp',
    'rollout_test.cpp',
    'walkthrough_test.cpp',
  ),
  dependencies: [e2e_dep, re2],
  override_options: test_options,
)

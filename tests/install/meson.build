executable(
  'install-tests',
  'install_test.cpp',
  dependencies: e2e_dep,
  override_options: test_options,
)
executable('release-tests', 'release_test.cpp', dependencies: e2e_dep, override_options: test_options)

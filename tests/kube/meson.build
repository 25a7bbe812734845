unit_sources += files(
  'api_test.cpp',
  'credentials_test.cpp',
  'fixtures.cpp',
  'kubeconfig_test.cpp',
  'lease_json_test.cpp',
  'pods_test.cpp',
  'proxy_test.cpp',
)

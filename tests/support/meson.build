support_needs = [base_dep, curl, libnghttp2, dependency('openssl')]
support_library = static_library(
  'support',
  files(
    'api.cpp',
    'client_go.cpp',
    'control_plane.cpp',
    'faults.cpp',
    'files.cpp',
    'growing_file.cpp',
    'http.cpp',
    'http2.cpp',
    'http_server.cpp',
    'operator.cpp',
    'process.cpp',
    'proxy.cpp',
    'record.cpp',
    'replica.cpp',
    'scratch.cpp',
    'site.cpp',
    'sockets.cpp',
    'throttle.cpp',
    'tls_client.cpp',
    'wait.cpp',
  ),
  include_directories: tests_include,
  dependencies: support_needs,
  override_options: test_options,
)
support_dep = declare_dependency(
  include_directories: tests_include,
  dependencies: support_needs,
  link_with: support_library,
)

test_controller = executable(
  'test-controller',
  files('controller/endpoints.cpp', 'controller/main.cpp', 'controller/orders.cpp', 'controller/reconciler.cpp'),
  dependencies: support_dep,
  override_options: test_options,
)

relay_sources = files(
  'api_request.cpp',
  'certificate.cpp',
  'http_parser.cpp',
  'lease_body.cpp',
  'relay.cpp',
  'session.cpp',
  'stream.cpp',
  'upstream.cpp',
)
cpp.has_header('protozero/pbf_reader.hpp', required: true)
relay_needs = [kube_dep, libssl]

relay_dep = declare_dependency(
  dependencies: relay_needs,
  link_with: static_library('relay', relay_sources, dependencies: relay_needs),
)

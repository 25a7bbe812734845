relay_sources = files(
  'api_call.cpp',
  'api_request.cpp',
  'call_notes.cpp',
  'certificate.cpp',
  'clients.cpp',
  'connection.cpp',
  'dialler.cpp',
  'exchange.cpp',
  'http1_downstream.cpp',
  'http1_upstream.cpp',
  'http2_downstream.cpp',
  'http2_session.cpp',
  'http2_upstream.cpp',
  'http_parser.cpp',
  'lease_body.cpp',
  'message.cpp',
  'peer_queue.cpp',
  'pool.cpp',
  'relay.cpp',
  'relists.cpp',
  'socket.cpp',
  'tls.cpp',
  'websocket.cpp',
)
cpp.has_header('protozero/pbf_reader.hpp', required: true)
relay_needs = [kube_dep, libnghttp2, libssl]

relay_dep = declare_dependency(
  dependencies: relay_needs,
  link_with: static_library('relay', relay_sources, dependencies: relay_needs),
)

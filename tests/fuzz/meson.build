# `./dev fuzz` builds these with clang. Each takes only the sources that it tests, since they are slow to
# instrument. With another compiler a target replays the files that it is given.
fuzzing = cpp.get_id() == 'clang'
src = meson.project_source_root() / 'src'
lease_sources = ['base/json.cpp', 'kube/lease_json.cpp']
yaml_paths = []
foreach name : ['documents', 'json', 'node', 'reader', 'rewrite', 'writer']
  yaml_paths += 'yaml/' + name + '.cpp'
endforeach
fuzzed = {
  'duration': ['core/clock.cpp', 'base/text.cpp'],
  'inject': yaml_paths + ['base/json.cpp', 'base/string_tools.cpp', 'core/clock.cpp', 'kube/permissions.cpp'],
  'kubeconfig': yaml_paths + [
    'base/json.cpp',
    'base/string_tools.cpp',
    'base/text.cpp',
    'kube/base64.cpp',
    'kube/cluster.cpp',
    'kube/config_file.cpp',
    'kube/kubeconfig.cpp',
    'kube/names.cpp',
    'kube/proxy.cpp',
    'kube/url.cpp',
  ],
  'lease': lease_sources,
  'metrics': ['keeper/controller_metrics.cpp'],
  'protocol': ['process/protocol.cpp'],
  'relay': yaml_paths + [
    'base/json.cpp',
    'base/string_tools.cpp',
    'base/text.cpp',
    'core/clock.cpp',
    'kube/lease_json.cpp',
    'kube/names.cpp',
    'kube/url.cpp',
    'relay/api_request.cpp',
    'relay/http_parser.cpp',
    'relay/lease_body.cpp',
    'relay/message.cpp',
    'relay/websocket.cpp',
  ],
  'watch': lease_sources + ['base/string_tools.cpp', 'kube/watch_stream.cpp'],
}

# One library a source, so that targets share its object file.
instrumented = {}
fuzz_needs = [boost, curl, fmt, libcrypto, libyaml, nlohmann_json, re2, simdjson]
foreach name, paths : fuzzed
  parts = []
  foreach path : fuzzing ? paths : []
    if path not in instrumented
      part = static_library(path.underscorify(), src / path, include_directories: src_include, dependencies: fuzz_needs)
      instrumented += {path: part}
    endif
    parts += instrumented[path]
  endforeach
  executable(
    'fuzz-' + name,
    name + '_fuzz.cpp',
    fuzzing ? [] : 'replay.cpp',
    name == 'inject' and fuzzing ? [inject_sources, profiles_text] : [],
    include_directories: [src_include, tests_include],
    dependencies: fuzzing ? fuzz_needs : [fuzz_needs, cli_dep],
    link_whole: parts,
    # A target's own read_file() goes before the library's.
    link_args: fuzzing ? '-fsanitize=fuzzer' : '-Wl,--allow-multiple-definition',
    build_by_default: false,
  )
endforeach

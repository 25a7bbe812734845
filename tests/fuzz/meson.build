# `./dev fuzz` builds these with clang. Each takes only the sources that it tests, since they are slow to
# instrument. With another compiler the targets are never built, and exist for clang-tidy.
fuzzing = cpp.get_id() == 'clang'
src = meson.project_source_root() / 'src'
lease_sources = ['base/json.cpp', 'kube/lease_json.cpp']
fuzzed = {
  'duration': ['core/clock.cpp', 'base/text.cpp'],
  'inject': ['base/json.cpp'],
  'kubeconfig': [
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
  'watch': lease_sources + ['base/string_tools.cpp', 'kube/watch_stream.cpp'],
}

# One library a source, so that targets share its object file.
instrumented = {}
fuzz_needs = [boost, curl, fmt, libyaml, nlohmann_json, simdjson, yaml_cpp]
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
    name == 'inject' and fuzzing ? [inject_sources, profiles_text] : [],
    include_directories: [src_include, tests_include],
    dependencies: fuzz_needs,
    link_whole: parts,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach

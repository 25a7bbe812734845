base_sources = files('child.cpp', 'file.cpp', 'json.cpp', 'log.cpp', 'loop.cpp', 'string_tools.cpp', 'text.cpp', 'version.cpp')
base_needs = [core_dep, boost, fmt, nlohmann_json, simdjson, spdlog, threads]

base_dep = declare_dependency(
  dependencies: base_needs,
  link_with: static_library(
    'base',
    base_sources,
    dependencies: base_needs,
    cpp_args: '-DLEASEKEEPER_VERSION="@0@"'.format(meson.project_version()),
  ),
)

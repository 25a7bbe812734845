core_sources = files('clock.cpp')

core_dep = declare_dependency(
  include_directories: src_include,
  link_with: static_library('core', core_sources, include_directories: src_include),
)

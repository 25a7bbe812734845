process_sources = files(
  'attach.cpp',
  'channel.cpp',
  'child_controller.cpp',
  'dead_man.cpp',
  'hooked_controller.cpp',
  'init.cpp',
  'launch.cpp',
  'line_matcher.cpp',
  'output.cpp',
  'program.cpp',
  'protocol.cpp',
  'reaper.cpp',
  'share.cpp',
  'shim.cpp',
  'tree.cpp',
  'wrap.cpp',
)
process_needs = [base_dep, re2]

process_dep = declare_dependency(
  dependencies: process_needs,
  link_with: static_library('process', process_sources, dependencies: process_needs),
)

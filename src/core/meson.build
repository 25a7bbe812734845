core_sources = files(
  'checks.cpp',
  'clock.cpp',
  'contact.cpp',
  'election.cpp',
  'guard.cpp',
  'ladder.cpp',
  'lease_feed.cpp',
  'lease_view.cpp',
  'names.cpp',
  'narration.cpp',
  'pressure.cpp',
  'replica.cpp',
  'requests.cpp',
  'shim_link.cpp',
  'supervisor.cpp',
  'turn.cpp',
)

core_dep = declare_dependency(
  include_directories: src_include,
  link_with: static_library('core', core_sources, include_directories: src_include),
)

profiles_text = configure_file(
  input: 'profiles_text.h.in',
  output: 'profiles_text.h',
  configuration: {'PROFILES': import('fs').read('profiles.yaml')},
)

inject_sources = files(
  'changes.cpp',
  'choice.cpp',
  'command_line.cpp',
  'election.cpp',
  'inject.cpp',
  'manifests.cpp',
  'metrics_page.cpp',
  'network_policy.cpp',
  'object.cpp',
  'probes.cpp',
  'profile.cpp',
  'proxy_mode.cpp',
  'rbac.cpp',
  'resources.cpp',
  'settings.cpp',
  'sidecar.cpp',
  'traffic.cpp',
  'undo.cpp',
)
inject_needs = [kube_dep, re2]

inject_dep = declare_dependency(
  dependencies: inject_needs,
  link_with: static_library('inject', inject_sources, profiles_text, dependencies: inject_needs),
)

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
  'object.cpp',
  'probes.cpp',
  'profile.cpp',
  'rbac.cpp',
  'settings.cpp',
  'sidecar.cpp',
  'traffic.cpp',
  'undo.cpp',
  'yaml/documents.cpp',
  'yaml/json.cpp',
  'yaml/node.cpp',
  'yaml/reader.cpp',
  'yaml/rewrite.cpp',
  'yaml/writer.cpp',
)
inject_needs = [base_dep, libyaml]

inject_dep = declare_dependency(
  dependencies: inject_needs,
  link_with: static_library('inject', inject_sources, profiles_text, dependencies: inject_needs),
)

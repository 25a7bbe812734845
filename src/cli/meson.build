cli_sources = files(
  'cluster_flags.cpp',
  'commands.cpp',
  'completion.cpp',
  'doctor.cpp',
  'doctor/access.cpp',
  'doctor/election.cpp',
  'doctor/writes.cpp',
  'flags.cpp',
  'inject.cpp',
  'lease_facts.cpp',
  'pause.cpp',
  'request.cpp',
  'restart.cpp',
  'resume.cpp',
  'run.cpp',
  'run_flags.cpp',
  'run_options.cpp',
  'session.cpp',
  'shim.cpp',
  'status.cpp',
  'status_text.cpp',
  'step_down.cpp',
  'terminal.cpp',
  'values.cpp',
)
cli_needs = [base_dep, cxxopts, inject_dep, keeper_dep]

cli_dep = declare_dependency(
  dependencies: cli_needs,
  link_with: static_library('cli', cli_sources, dependencies: cli_needs),
)

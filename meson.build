project(
  'leasekeeper',
  'cpp',
  # The chart has to state it literally, so that is its one source.
  version: run_command('sed', '-n', 's/^version: &version //p', 'charts/leasekeeper/Chart.yaml', check: true).stdout().strip(),
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  # Several files are compiled as one, which halves the time. So two files of one library cannot give one name to
  # different things.
  default_options: ['cpp_std=c++20', 'warning_level=2', 'optimization=2', 'debug=false', 'unity=on', 'unity_size=12'],
)

cpp = meson.get_compiler('cpp')

# Designated initialisers leave fields at their defaults on purpose. The next two misfire in GCC 12's
# own std::string and std::optional, and the last takes files that are compiled as one for headers.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')
if cpp.get_id() == 'gcc'
  add_project_arguments('-Wno-restrict', '-Wno-maybe-uninitialized', '-Wno-subobject-linkage', language: 'cpp')
endif

# Nothing here is a shared library, so a function may be inlined though it is compiled with -fPIC.
add_project_arguments('-fno-semantic-interposition', language: 'cpp')

subdir('src')

static_link = get_option('static') ? ['-static', '-s'] : []

leasekeeper = executable('leasekeeper', 'src/main.cpp', dependencies: cli_dep, link_args: static_link, install: true)
configure_file(
  input: 'packaging/leasekeeper.service.in',
  output: 'leasekeeper@.service',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
install_symlink('kubectl-leasekeeper', pointing_to: 'leasekeeper', install_dir: get_option('bindir'))
install_subdir('packaging/helm-plugin', install_dir: get_option('datadir') / 'leasekeeper')

if get_option('tests')
  subdir('tests')
  subdir('tools')
endif

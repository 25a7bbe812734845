tests_include = include_directories('.')

# Tests spend their time waiting or in the product's code, so they are compiled the quick way.
test_options = ['optimization=0']
# doctest is one header, and Debian describes it only to CMake.
cpp.has_header('doctest/doctest.h', required: true)
doctest_dep = declare_dependency(include_directories: tests_include, compile_args: '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS')

# It reads what inject and the chart write, and shares no code with the product's reader.
yaml_cpp = dependency('yaml-cpp')

subdir('support')

# Each folder that mirrors src/ adds its files to unit_sources.
unit_sources = files('unit_main.cpp')
subdir('core')
subdir('base')
subdir('inject')
subdir('kube')
subdir('cli')
subdir('process')
subdir('relay')
subdir('keeper')

test(
  'unit',
  executable('unit-tests', unit_sources, dependencies: [cli_dep, doctest_dep, support_dep, yaml_cpp], override_options: test_options),
  workdir: meson.project_source_root(),
  timeout: 600,
)

subdir('simulation')
subdir('e2e')
e2e_tests = executable(
  'e2e-tests',
  e2e_sources + inject_e2e_sources,
  dependencies: [e2e_dep, kube_dep, process_dep],
  override_options: test_options,
)
alias_target('e2e', e2e_tests, test_controller, leasekeeper)

subdir('chart')
subdir('compatibility')
subdir('install')
subdir('pods')

subdir('fuzz')

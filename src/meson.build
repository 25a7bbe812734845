# Includes point one way: cli -> keeper -> {kube, process} -> base -> core.
src_include = include_directories('.')

boost = dependency('boost', version: '>= 1.81', include_type: 'system')
curl = dependency('libcurl', version: '>= 7.87')
cxxopts = dependency('cxxopts')
fmt = dependency('fmt')
nlohmann_json = dependency('nlohmann_json')
prometheus = dependency('prometheus-cpp-core')
re2 = dependency('re2')
simdjson = dependency('simdjson')
spdlog = dependency('spdlog')
threads = dependency('threads')
yaml_cpp = dependency('yaml-cpp')

subdir('core')
subdir('base')
subdir('kube')
subdir('cli')

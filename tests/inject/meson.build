unit_sources += files('adoption_test.cpp', 'streams_test.cpp', 'workloads_test.cpp')
inject_e2e_sources = files('tools_test.cpp')

unit_sources += files('clock_test.cpp', 'lost_shim_test.cpp', 'turn_test.cpp')

unit_sources += files('clock_test.cpp', 'lost_shim_test.cpp', 'restart_lock_test.cpp')

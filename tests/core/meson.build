unit_sources += files('call_queue_test.cpp', 'braking_test.cpp', 'clock_test.cpp', 'dead_connections_test.cpp', 'kept_leases_test.cpp', 'lost_shim_test.cpp', 'rewinds_test.cpp', 'turn_test.cpp')

unit_sources += files('clock_test.cpp')

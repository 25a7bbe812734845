unit_sources += files('relay_test.cpp', 'request_test.cpp')

unit_sources += files('request_test.cpp')

unit_sources += files('text_test.cpp')

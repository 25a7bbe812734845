unit_sources += files('commands_test.cpp', 'reference_test.cpp')

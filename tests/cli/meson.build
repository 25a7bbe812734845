unit_sources += files('commands_test.cpp')

unit_sources += files('options_test.cpp', 'pages_test.cpp')

unit_sources += files('options_test.cpp', 'pages_test.cpp', 'service_account_test.cpp')

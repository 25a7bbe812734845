unit_sources += files('call_queue_test.cpp', 'options_test.cpp', 'pages_test.cpp', 'service_account_test.cpp')

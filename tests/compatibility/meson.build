executable('compatibility-tests', 'compatibility_test.cpp', dependencies: [e2e_dep, re2], override_options: test_options)

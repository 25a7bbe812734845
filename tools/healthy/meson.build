executable('healthy', 'main.cpp', dependencies: support_dep, override_options: test_options)

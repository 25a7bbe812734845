unit_sources += files('line_matcher_test.cpp', 'protocol_test.cpp', 'tree_test.cpp')

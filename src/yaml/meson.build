yaml_sources = files('documents.cpp', 'json.cpp', 'node.cpp', 'reader.cpp', 'rewrite.cpp', 'writer.cpp')
yaml_needs = [base_dep, libyaml]

yaml_dep = declare_dependency(dependencies: yaml_needs, link_with: static_library('yaml', yaml_sources, dependencies: yaml_needs))

tools_dep = declare_dependency(include_directories: include_directories('.'), dependencies: support_dep)

subdir('bench')
subdir('demo')
subdir('field')
subdir('healthy')
subdir('soak')

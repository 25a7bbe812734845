e2e_sources = files(
  'main.cpp',
  'rig_test.cpp',
)

# shellcheck shell=bash
# Sourced by ./dev.

# test_e2e [PART OF A NAME]
test_e2e() {
  need_kubernetes
  need_packages prometheus zsh fish # for promtool, and for completion
  need_helm3
  build e2e tools/demo/demo
  build/tests/e2e-tests "$@"
}

# shellcheck shell=bash
# Sourced by ./dev.

# test_e2e [PART OF A NAME]
test_e2e() {
  need_kubernetes
  need_packages prometheus # for promtool
  build e2e
  build/tests/e2e-tests "$@"
}

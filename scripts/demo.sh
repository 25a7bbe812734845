# shellcheck shell=bash
# Sourced by ./dev.

demo() {
  need_kubernetes
  build leasekeeper tools/demo/demo
  build_operator
  exec build/tools/demo/demo
}

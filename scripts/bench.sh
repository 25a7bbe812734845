# shellcheck shell=bash
# Sourced by ./dev.

# bench [FLAG...] [PART...]
bench() {
  need_kubernetes
  need_packages haproxy
  build bench
  build_operator
  [[ " $*" == *" --binary"* || " $*" == *" --help"* ]] || image
  build/tools/bench/bench "$@"
}

# shellcheck shell=bash
# Sourced by ./dev.

# bench [FLAG...] [PART...]
bench() {
  need_kubernetes
  build bench
  [[ " $*" == *" --binary"* || " $*" == *" --help"* ]] || image
  build/tools/bench/bench "$@"
}

# shellcheck shell=bash
# Sourced by ./dev.

# bench [FLAG...] [PART...]
bench() {
  need_kubernetes
  need_packages haproxy nghttp2-client nghttp2-server
  build bench
  build_operator
  [[ " $*" == *" --binary"* || " $*" == *" --help"* ]] || image
  build/tools/bench/bench "$@"
}

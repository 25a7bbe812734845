# shellcheck shell=bash
# Sourced by ./dev.

# soak [FLAG...]
soak() {
  need_kubernetes
  build soak
  [[ " $* " != *[\ =]"proxy "* ]] || build_operator
  build/tools/soak/soak "$@"
}

# The checker's own tests, then a short run in each mode.
test_soak() {
  build tools/soak/checker-tests
  counted build/tools/soak/checker-tests
  need_kubernetes
  build soak
  counted_as_one build/tools/soak/soak --seed 1 --faults 60 --worlds 4 --calm 10s
  build_operator
  counted_as_one build/tools/soak/soak --mode proxy --seed 1 --faults 50 --worlds 4 --calm 10s
}

# shellcheck shell=bash
# Sourced by ./dev.

# soak [FLAG...]
soak() {
  need_kubernetes
  build soak
  build/tools/soak/soak "$@"
}

# The checker's own tests, then a run of about a minute and a half.
test_soak() {
  build tools/soak/checker-tests
  build/tools/soak/checker-tests
  soak --seed 1 --faults 60 --worlds 4 --calm 10s
}

# shellcheck shell=bash
# Sourced by ./dev.

# soak [FLAG...]
soak() {
  need_kubernetes
  build soak
  if [[ " $* " == *[\ =]"proxy "* ]]; then
    build_operator
    soak_as_root "$@"
  else
    build/tools/soak/soak "$@"
  fi
}

# Proxy mode has a replica in the hook form, which needs namespaces and a cgroup.
soak_as_root() {
  as_root env PATH="$PATH" build/tools/soak/soak "$@"
}

# healthy [DURATION]
healthy() {
  build_healthy
  build/tools/healthy/healthy "${1:-30m}"
}

build_healthy() {
  need_kubernetes
  need_packages python3-kubernetes
  build leasekeeper tools/healthy/healthy
  build_operator
}

# The tests of the soak's judge and the field suite's, then a short run in each mode.
test_soak() {
  build tools/soak/checker-tests tools/field/results-tests
  counted build/tools/soak/checker-tests
  counted build/tools/field/results-tests
  need_kubernetes
  build soak
  build_operator
  side_by_side "counted_as_one build/tools/soak/soak --seed 1 --faults 60 --worlds 4 --calm 10s" \
    "counted_as_one soak_as_root --mode proxy --seed 1 --faults 50 --worlds 4 --calm 10s"
  build_healthy
  counted_as_one build/tools/healthy/healthy 0
}

# shellcheck shell=bash
# Sourced by ./dev.

test_unit() {
  need_packages openssl
  build tests/unit-tests
  build/tests/unit-tests "--test-case=*${1:-}*"
}

test_simulation() {
  build tests/simulation/simulation
  build/tests/simulation/simulation "--test-case=*${1:-}*"
}

# Unoptimised, which compiles quickest. The simulation is slow so, and gets fewer seeds.
test_sanitizers() {
  need_packages openssl
  compile build-sanitized -Doptimization=0 -Db_sanitize=address,undefined \
    -Dcpp_args='-fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS' -- tests/unit-tests tests/simulation/simulation
  build-sanitized/tests/unit-tests
  SIMULATION_SEEDS=2 build-sanitized/tests/simulation/simulation --test-case-exclude='chaos*'
  SIMULATION_SEEDS=300 build-sanitized/tests/simulation/simulation --test-case='chaos*'
}

test_demo() (demo)

run_suite() {
  local began=$SECONDS
  say "Testing: $*"
  "test_$1" "${@:2}"
  say "Passed: $* ($((SECONDS - began)) s)"
}

# run_tests [SUITE [PART OF A NAME]]
run_tests() {
  if (($#)); then
    declare -F "test_$1" >/dev/null || usage
    run_suite "$@"
    return
  fi
  local suite
  for suite in unit simulation chart e2e demo soak sanitizers; do run_suite "$suite"; done
  run_suite pods "install, rollout"
  say 'All passed. "./dev test pods" runs the other pod tests, and "./dev test install" tries the release archive.'
}

# shellcheck shell=bash
# Sourced by ./dev.

suites=(unit simulation chart e2e demo soak pods compatibility sanitizers install)

# side_by_side 'COMMAND' 'COMMAND': the first one's output is shown last. In a pipeline, Ctrl-C reaches both.
side_by_side() {
  local output status=0
  output=$(mktemp)
  # shellcheck disable=SC2260 # nothing is meant to pass
  eval "$1" &>"$output" | eval "$2" || status=$?
  cat "$output"
  rm "$output"
  return $status
}

# For the suites after the pod cases, which mostly wait. A failure is left for those suites to report.
build_ahead() {
  [[ ${runs_all:-} ]] || return 0
  (build_releases) || true
  (build_sanitized) || true
}

test_unit() {
  need_packages openssl
  build tests/unit-tests
  counted build/tests/unit-tests "$(name_filter "$@")"
}

test_simulation() {
  local program=build/tests/simulation/simulation
  build tests/simulation/simulation
  if (($#)); then
    counted $program "$(name_filter "$@")"
  else
    side_by_side "counted $program --test-case='chaos*'" "counted $program --test-case-exclude='chaos*'"
  fi
}

# Unoptimised, which compiles quickest.
build_sanitized() {
  local fuzzed
  mapfile -t fuzzed < <(fuzz_targets)
  compile build-sanitized -Doptimization=0 -Db_sanitize=address,undefined \
    -Dcpp_args='-fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS' -Dcpp_link_args='-static-libasan -static-libubsan' \
    -- leasekeeper tests/unit-tests tests/simulation/simulation "${fuzzed[@]/#/tests/fuzz/fuzz-}"
}

# The simulation is slow in that build, and gets fewer seeds. The sweep, which compares sums over its seeds, is left out.
test_sanitizers() {
  need_kubernetes
  local simulation=build-sanitized/tests/simulation/simulation target reports
  build e2e
  build_operator
  build_sanitized
  counted build-sanitized/tests/unit-tests
  side_by_side "SIMULATION_SEEDS=200 counted $simulation --test-case='chaos*'" \
    "SIMULATION_SEEDS=2 counted $simulation --test-case-exclude='chaos*,pressure: over the period*'"
  for target in $(fuzz_targets); do counted "build-sanitized/tests/fuzz/fuzz-$target" "$(seeds_of "$target")"/*; done

  # Reports go to files, since a case may not notice a process that dies of one.
  reports=$(mktemp -d)
  E2E_BINARY=$PWD/build-sanitized/leasekeeper ASAN_OPTIONS=log_path=$reports/asan UBSAN_OPTIONS=log_path=$reports/ubsan \
    counted build/tests/e2e-tests --jobs=4 \
    '--test-case=promise 2:*,promise 4:*,stuck: a line*,fault: a sick backend answers 401*,attach: a stuck*,rollout: a good*,relay: *,proxy: a leader that was cut*,proxy: a watch whose*'
  find "$reports" -type f -exec cat {} +
  counted_as_one rmdir "$reports"
}

test_demo() {
  need_kubernetes
  build leasekeeper tools/demo/demo
  build_operator
  counted_as_one build/tools/demo/demo
}

# A suite that breaks off, as on a compiler's error, is one failure.
run_suite() {
  local began=$SECONDS status
  say "Testing: $*"
  set +e
  (
    set -e
    "test_$1" "${@:2}"
  )
  status=$?
  set -e
  ((status == 0)) || counted_as_failure "the suite $1 broke off"
  say "Finished: $* ($((SECONDS - began)) s)"
}

# run_tests [SUITE [PART OF A NAME]]
run_tests() {
  (($# == 0)) || [[ " ${suites[*]} " == *" $1 "* ]] || usage
  (($# < 2)) || [[ ! $1 =~ ^(demo|soak|sanitizers)$ ]] || die "the suite $1 runs as a whole: give no name"
  tally=$(mktemp)
  trap 'rm -f "$tally"' EXIT
  if (($#)); then
    run_suite "$@"
  else
    runs_all=true
    for suite in "${suites[@]}"; do run_suite "$suite"; done
  fi
  print_totals
}

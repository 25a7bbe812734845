# shellcheck shell=bash
# Sourced by ./dev.

fuzz_targets() { basename -s _fuzz.cpp tests/fuzz/*_fuzz.cpp; }

seeds_of() { if [[ $1 == inject ]]; then echo tests/inject/manifests; else echo "tests/fuzz/seeds/$1"; fi; }

# fuzz [SECONDS [TARGET...]]
# The corpus grows in build-fuzz/corpus, and an input that fails is saved in build-fuzz/findings.
fuzz() {
  local seconds=${1:-60} targets=("${@:2}") target seeds log failed=()
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || die "give the seconds for each target first: ./dev fuzz 60 lease"
  ((${#targets[@]})) || mapfile -t targets < <(fuzz_targets)
  need_packages clang-14 libclang-rt-14-dev llvm-14
  CXX='ccache clang++-14' compile build-fuzz -Doptimization=1 -Db_lundef=false -Db_sanitize=address,undefined \
    -Dcpp_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all -gline-tables-only' \
    -- "${targets[@]/#/tests/fuzz/fuzz-}"

  for target in "${targets[@]}"; do
    say "Fuzzing $target for $seconds s"
    seeds=$(seeds_of "$target") log=build-fuzz/$target.log
    mkdir -p "build-fuzz/corpus/$target" build-fuzz/findings
    if nice -n 19 "build-fuzz/tests/fuzz/fuzz-$target" -max_total_time="$seconds" -timeout=20 -max_len=16384 \
      -artifact_prefix="build-fuzz/findings/$target-" "build-fuzz/corpus/$target" "$seeds" 2>"$log"; then
      grep DONE "$log"
    else
      grep -v '^#' "$log" | tail -n 60
      failed+=("$target")
    fi
  done
  ((${#failed[@]} == 0)) || die "found a fault in: ${failed[*]}"
}

# shellcheck shell=bash
# Counts what the suites ran, in the file $tally. Sourced by ./dev.

# failures_in OUTPUT PROGRAM: each failed assertion, with its case and its values, and each keeper's last words.
failures_in() {
  awk -v program="$2" '
    BEGIN { print "failure: " program }
    /^(--- |ok  |FAIL|cases: |$)/ { if (keeper) print "failure:     " keeper " ends: " substr(last, 1, 300); keeper = "" }
    /^--- .*keeper\.log$/ { keeper = $2 }
    { last = $0 }
    /^TEST CASE: / { name = substr($0, 13) }
    /^failed: / { print "failure:   " substr($0, 9) }
    /: (FATAL )?ERROR: / { print "failure:   in \"" name "\":"; left = 3 }
    /^$/ { left = 0 }
    left-- > 0 { print "failure:     " substr($0, 1, 400) }' "$1" | sed -n 1,30p
}

# counted COMMAND...: runs a program that ends with doctest's summary or with "WORD: N passed, N failed".
# One that ran no case has failed, whatever it says.
counted() {
  local output status=0 passed failed
  output=$(mktemp)
  "$@" | tee "$output" || status=$?
  read -r passed failed < <(sed -nE -e 's/^\[doctest\] test cases:.*\| +([0-9]+) passed \| +([0-9]+) failed.*/\1 \2/p' \
    -e 's/^[a-z]+: ([0-9]+) passed, ([0-9]+) failed$/\1 \2/p' "$output" | tail -n 1) || true
  # shellcheck disable=SC2154 # from run_tests
  grep '^rerun: ' "$output" >>"$tally" || true
  ((status == 0)) || failures_in "$output" "$1" >>"$tally"
  rm "$output"
  if ((${passed:-0} + ${failed:-0} == 0)); then
    say "No case ran: $*"
    status=1
  fi
  echo "count ${passed:-0} $((status != 0 && ${failed:-0} == 0 ? 1 : ${failed:-0})) 0" >>"$tally"
}

# counted_as_one COMMAND...: its exit status is the result.
counted_as_one() {
  if "$@"; then echo "count 1 0 0" >>"$tally"; else counted_as_failure "$*"; fi
}

counted_as_failure() { printf 'count 0 1 0\nfailure: %s\n' "$1" >>"$tally"; }

# skipped COUNT REASON
skipped() {
  say "Skipped $1: $2"
  echo "count 0 0 $1" >>"$tally"
}

# The end of a run, where people look first. A skip fails CI.
print_totals() {
  local passed failed skipped
  read -r passed failed skipped < <(awk '$1 == "count" {p += $2; f += $3; s += $4} END {print p + 0, f + 0, s + 0}' "$tally")
  grep '^failure: ' "$tally" || true
  grep '^rerun: ' "$tally" | sort | uniq -c || true
  echo "Reruns after a stall of the machine: $(grep -c '^rerun: ' "$tally")"
  echo "$passed passed, $failed failed, $skipped skipped"
  ((failed == 0)) && [[ $skipped == 0 || ${CI:-} != true ]]
}

# For doctest, which splits a filter at commas.
name_filter() {
  local name=${1:-}
  echo "--test-case=*${name//,/\\,}*"
}

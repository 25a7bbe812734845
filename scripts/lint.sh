# shellcheck shell=bash
# Sourced by ./dev.

# A file that was clean is not read again until it, a header of ours that it includes, or the checks change.
tidy() {
  local inputs stamp
  mapfile -t inputs < <(g++ -MM -MG -nostdinc -Isrc -Itests -Itools "$1" 2>/dev/null | grep -oE '(src|tests|tools)/[^ ]+')
  stamp=build/tidy/$(cat .clang-tidy "$1" "${inputs[@]}" | sha256sum | cut -d' ' -f1)
  [[ -f $stamp ]] && return
  if ! nice -n 19 clang-tidy -p build --quiet --extra-arg=-Wno-unknown-warning-option "$1" >"$stamp.log" 2>&1; then
    cat "$stamp.log"
    return 1
  fi
  mv "$stamp.log" "$stamp"
}

# lint [C++ FILE...]
lint() {
  need_packages clang-format clang-tidy shellcheck
  local files=("$@")
  (($#)) || mapfile -t files < <(find src tests tools -name '*.cpp' -o -name '*.h' | sort)

  say "clang-format and shellcheck"
  clang-format --dry-run --Werror "${files[@]}"
  grep -rlZE '^(#!.*sh$|# shellcheck shell)' dev .ci packaging scripts tests | xargs -0 shellcheck --external-sources

  say "clang-tidy"
  build build.ninja
  mkdir -p build/tidy
  export -f tidy
  # shellcheck disable=SC2016 # the inner shell's argument
  printf '%s\n' "${files[@]}" | sed -n '/\.cpp$/p' | xargs -r -n 1 -P "$(nproc)" bash -c 'tidy "$1"' tidy
}

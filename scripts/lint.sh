# shellcheck shell=bash
# Sourced by ./dev.

# A file that was clean is not read again until it, a header of ours that it includes, or the checks change.
tidy() {
  local inputs stamp
  mapfile -t inputs < <(g++ -MM -MG -nostdinc -Isrc -Itests -Itools "$1" 2>/dev/null | grep -oE '(src|tests|tools)/[^ ]+')
  stamp=build/tidy/$(cat .clang-tidy "$1" "${inputs[@]}" | sha256sum | cut -d' ' -f1)
  [[ -f $stamp ]] && return
  if ! nice -n 19 clang-tidy-22 -p build/tidy-commands --quiet "$1" >"$stamp.log" 2>&1; then
    cat "$stamp.log"
    return 1
  fi
  mv "$stamp.log" "$stamp"
}

# The field suite's programs in Python and JavaScript, against the clients that they run with.
lint_watchers() {
  say "ruff, mypy, Biome and tsc"
  need_conda linters ruff=0.16.9 mypy=2.3.0 python=3.11 python-kubernetes=35.0.0 nodejs=24
  need_watchers linted linters
  (
    cd "$(field_home)/linted" || exit
    PATH=$PWD/node_modules/.bin:$(field_home)/linters/bin:$PATH
    ruff check --quiet watcher.py
    ruff format --check --quiet --line-length 110 watcher.py
    mypy --strict --follow-untyped-imports --allow-untyped-calls --implicit-reexport --no-error-summary watcher.py
    biome check --indent-style=space --line-width=110 informer.js
    tsc --noEmit --allowJs --checkJs --strict --skipLibCheck --module nodenext --types node informer.js
  )
}

# lint [C++ FILE...]
lint() {
  # Unlike Debian's default, this clang-tidy skips system headers, which halves its time.
  need_packages clang-format clang-tidy-22 shellcheck
  local files=("$@")
  (($#)) || mapfile -t files < <(find src tests tools -name '*.cpp' -o -name '*.h' | sort)

  say "clang-format and shellcheck"
  clang-format --dry-run --Werror "${files[@]}"
  grep -rlZE '^(#!.*sh$|# shellcheck shell)' dev .ci .github packaging scripts tests tools | xargs -0 shellcheck --external-sources

  # shellcheck disable=SC2154 # tools_dir is from packages.sh
  if (($# == 0)); then
    say "actionlint, gofmt and go vet"
    [[ -x $tools_dir/actionlint/bin/actionlint ]] ||
      micromamba create -y -q -p "$tools_dir/actionlint" --override-channels -c conda-forge actionlint
    "$tools_dir/actionlint/bin/actionlint" .github/workflows/*.yaml
    need_go
    [[ -z $(gofmt -l tests/operator) ]] || die "run gofmt -w tests/operator"
    GOGC=400 nice -n 19 go -C tests/operator vet -trimpath
    lint_watchers
  fi

  build build.ninja
  # clang-tidy reads each file by itself, which also shows a missing include.
  rm -rf build/tidy-commands
  quietly meson setup build/tidy-commands --werror -Dtests=true -Dunity=off
  [[ ${LINT_TIDY_LATER:-} ]] || tidy_all "${files[@]}"
}

# tidy_all [C++ FILE...]. It installs and builds nothing, so it can run beside the tests.
tidy_all() {
  local files=("$@")
  (($#)) || mapfile -t files < <(find src tests tools -name '*.cpp' | sort)
  say "clang-tidy"
  mkdir -p build/tidy
  export -f tidy
  # shellcheck disable=SC2016 # the inner shell's argument
  printf '%s\n' "${files[@]}" | sed -n '/\.cpp$/p' | xargs -r -n 1 -P "$(nproc)" bash -c 'tidy "$1"' tidy
}

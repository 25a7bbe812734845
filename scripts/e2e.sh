# shellcheck shell=bash
# Sourced by ./dev.

# test_e2e [PART OF A NAME]
test_e2e() {
  need_kubernetes
  need_packages prometheus zsh fish # for promtool, and for completion
  need_packages curl python3-kubernetes # clients of the relay
  need_helm3
  need_opentofu
  build e2e tools/demo/demo
  build_operator
  counted build/tests/e2e-tests "$(name_filter "$@")"
}

# The commits that users may be running. Each is built from the history, unoptimised, which is quickest.
releases=(ead536b)

build_releases() {
  local release sources
  for release in "${releases[@]}"; do
    sources=build/releases/$release
    [[ -x $sources/build/leasekeeper ]] && continue
    say "Building the release $release"
    rm -rf "$sources"
    mkdir -p "$sources"
    git archive "$release" | tar -xC "$sources"
    quietly meson setup "$sources/build" "$sources" -Doptimization=0
    quietly nice -n 19 ninja -C "$sources/build" -j "$(nproc)"
  done
}

# test_compatibility [PART OF A NAME]
test_compatibility() {
  need_kubernetes
  need_packages git
  build e2e tests/compatibility/compatibility-tests
  build_operator
  local release
  for release in "${releases[@]}"; do
    git cat-file -e "$release" 2>/dev/null && continue
    skipped 1 "this checkout lacks the commit $release; fetch the whole history"
    return
  done
  build_releases
  counted build/tests/compatibility/compatibility-tests "$(name_filter "$@")"
}

# shellcheck shell=bash
# Tests of what is shipped: the chart, the release archive, and the image in real pods. Sourced by ./dev.

test_chart() {
  need_kubernetes
  need_packages prometheus
  build leasekeeper tests/chart/chart-tests
  counted build/tests/chart/chart-tests "$(name_filter "$@")"
}

# install_and_test SOURCES PREFIX [PART OF A NAME]: the sources are gone before the tests run.
install_and_test() {
  quietly meson setup "$1/build" "$1" --werror --prefix "$2"
  quietly env CCACHE_BASEDIR="$1" nice -n 19 ninja -C "$1/build" -j "$(nproc)"
  meson install -C "$1/build" --quiet
  rm -rf "$1"
  PATH=$2/bin:$PATH counted build/tests/install/install-tests "$(name_filter "${3:-}")"
}

# Of what is committed. A subshell, for the sake of its trap.
test_install() (
  need_kubernetes
  need_packages git systemd
  build tests/support/test-controller tests/install/install-tests
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT

  git clone --quiet . "$work/clone"
  quietly meson setup "$work/dist" "$work/clone"
  quietly meson dist -C "$work/dist" --no-tests --formats gztar
  mkdir "$work/archive"
  tar -xf "$work"/dist/meson-dist/*.tar.gz -C "$work/archive" --strip-components=1

  say "Installing from a clone"
  install_and_test "$work/clone" "$work/from-clone" "$@"
  say "Installing from the release archive"
  install_and_test "$work/archive" "$work/from-archive" "$@"
)

# What tests/pods/node/run takes.
need_node() {
  need_kubernetes
  need_packages busybox-static containerd containernetworking-plugins curl dnsmasq-base git iproute2 musl runc
  build tests/support/test-controller
  build_operator
  image
}

run_pod_cases() {
  # shellcheck disable=SC2016 # NODE_DIR is the inner shell's
  counted as_root env PATH="$PATH" tests/pods/node/run sh -c 'E2E_CONTROL_PLANE=$NODE_DIR exec "$@"' sh \
    build/tests/pods/pod-tests --duration "$1"
}

# test_pods [PART OF A NAME]
test_pods() {
  build leasekeeper tests/support/test-controller tests/pods/pod-tests
  local filter count
  filter=$(name_filter "$@")
  count=$(build/tests/pods/pod-tests --count "$filter" | sed -n 's/.*filters: //p')
  ((count > 0)) || die "no pod test has \"$1\" in its name"
  if ! as_root unshare --cgroup --mount --net --pid --uts --fork --mount-proc true; then
    skipped "$count" "a node needs root and new namespaces, and they cannot be made here"
    return
  fi
  need_node
  # The chart that a case upgrades from.
  mkdir -p build/released-chart
  git archive c2a8bc9 charts | tar -xC build/released-chart || die "this checkout lacks the commit c2a8bc9; fetch the whole history"
  say "Starting a node"
  side_by_side build_ahead "run_pod_cases ${filter@Q}"
}

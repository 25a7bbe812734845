# shellcheck shell=bash
# Sourced by ./dev.

# Leaves its files in build/release, and tries each.
release() {
  need_kubernetes
  need_packages qemu-user-static
  local out=build/release name architecture archive
  name=leasekeeper-$(version)
  rm -rf $out
  mkdir -p $out
  for architecture in arm64 amd64; do
    archive=$out/$name-image-$architecture.tar
    build_image $architecture "$archive" "localhost/leasekeeper:$(version)-$architecture"
    file_of_image "$archive" leasekeeper | install /dev/stdin "$out/$name-linux-$architecture"
  done
  file_of_image "$archive" licenses.txt >$out/licenses.txt
  quietly helm package charts/leasekeeper --destination $out
  (cd $out && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .)

  say "Trying the release"
  build leasekeeper tests/support/test-controller tests/install/release-tests
  build/tests/install/release-tests
  say "Wrote $out"
}

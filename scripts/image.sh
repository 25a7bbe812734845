# shellcheck shell=bash
# Builds the Dockerfile with no Docker engine and no registry. Sourced by ./dev.

image_name=localhost/leasekeeper:dev

# The store is the project's own, and keeps the layers of earlier builds.
buildah_here() {
  # shellcheck disable=SC2154 # from packages.sh
  as_root nice -n 19 buildah --root "$tools_dir/images" --runroot "$tools_dir/images-run" "$@"
}

# Stands in for the Dockerfile's FROM.
need_base_image() {
  local base=localhost/debian:12-slim container
  buildah_here inspect --type image $base &>/dev/null && return
  say "Making a Debian base image"
  container=$(buildah_here from scratch)
  as_root nice -n 19 mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io bookworm "$tools_dir/base.tar"
  buildah_here add --quiet "$container" "$tools_dir/base.tar" /
  buildah_here config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
  buildah_here commit --quiet --rm "$container" $base >/dev/null
  as_root rm "$tools_dir/base.tar"
}

version() { sed -n 's/^version: &version //p' charts/leasekeeper/Chart.yaml; }

# build_image ARCHITECTURE ARCHIVE NAME
build_image() {
  need_packages buildah ccache mmdebstrap
  mkdir -p build "$tools_dir"
  need_base_image
  say "Building $3 for $1 (log: build/image.log)"
  # With the cache and warnings of ./dev build, its work is reused wherever the system headers are the same.
  local cache
  cache=$(ccache --get-config cache_dir)
  mkdir -p "$cache"
  buildah_here build --layers --pull-never --isolation chroot --volume "$cache:/root/.cache/ccache" \
    --build-arg "TARGETARCH=$1" --label "org.opencontainers.image.version=$(version)" \
    --build-arg MESON_OPTIONS=--werror --iidfile build/image.id . &>build/image.log || {
    tail -n 40 build/image.log >&2
    die "the image did not build"
  }
  # Debian's buildah would apply --platform to the compiler's stage too, so the architecture is set afterwards.
  local container
  container=$(buildah_here from --quiet --pull-never "$(cut -d: -f2 build/image.id)")
  buildah_here config --arch "$1" "$container"
  rm -f "$2"
  buildah_here commit --quiet --rm --squash "$container" "docker-archive:$2:$3" >/dev/null
}

# file_of_image ARCHIVE FILE
file_of_image() {
  tar -xOf "$1" "$(tar -xOf "$1" manifest.json | grep -oE '[0-9a-f]{64}\.tar')" | tar -xO "$2"
}

# Leaves build/leasekeeper.tar, and its binary at build/leasekeeper-static.
image() {
  build_image "$(dpkg --print-architecture)" build/leasekeeper.tar $image_name
  file_of_image build/leasekeeper.tar leasekeeper | install /dev/stdin build/leasekeeper-static
  say "Wrote build/leasekeeper.tar ($(($(stat -c %s build/leasekeeper.tar) / 1024)) KiB) and build/leasekeeper-static"
}

#!/usr/bin/env bash
# static-libraries.sh [amd64|arm64]: installs a compiler and the libraries for that architecture, and builds from
# Debian's source packages those that it ships with no usable archive. It is meant for the Dockerfile's throw-away
# stage, and leaves Meson's options in /meson-options and the libraries' licences in /licenses.
set -euo pipefail
cd "$(mktemp -d)"

architecture=${1:-$(dpkg --print-architecture)}
case $architecture in
amd64) processor=x86_64 ;;
arm64) processor=aarch64 ;;
*) echo "choose amd64 or arm64, not $architecture" >&2 && exit 2 ;;
esac
triplet=$processor-linux-gnu

compiler=g++
[[ $architecture == "$(dpkg --print-architecture)" ]] || compiler=g++-${triplet/_/-}
linked=(libboost1.81-dev libcxxopts-dev libprotozero-dev nlohmann-json3-dev {libnghttp2-dev,libre2-dev,libssl-dev,libyaml-dev}:"$architecture")
dpkg --add-architecture "$architecture"
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
  ccache cmake dpkg-dev g++ "$compiler" meson ninja-build "pkgconf:$architecture" "${linked[@]}" >/dev/null

touch /meson-options
if [[ $compiler != g++ ]]; then
  export CC=$triplet-gcc CXX=$triplet-g++
  echo --cross-file=/cross.ini >/meson-options
  cat >/cross.ini <<INI
[binaries]
cpp = ['ccache', '$CXX']
ar = '$triplet-ar'
strip = '$triplet-strip'
pkgconfig = '$triplet-pkg-config'
[host_machine]
system = 'linux'
cpu_family = '$processor'
cpu = '$processor'
endian = 'little'
INI
fi

# license NAME FILE
license() { { printf '\n\n==== %s ====\n\n' "$1" && cat "$2"; } >"/licenses/$1"; }
mkdir /licenses
for package in "${linked[@]%:*}" libc6-dev libstdc++-12-dev; do license "$package" "/usr/share/doc/$package/copyright"; done
for text in GPL-3 LGPL-2.1; do license "the-text-of-$text" "/usr/share/common-licenses/$text"; done

# Sources come from wherever this system gets its packages. Lists of their own leave apt's set-up alone.
# shellcheck disable=SC2016 # apt expands these
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' | sort -u >sources.list
mkdir -p lists/partial parts
apt_sources() {
  apt-get -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts="$PWD/parts" \
    -o Dir::State::Lists="$PWD/lists" -o APT::Sandbox::User=root "$@"
}
apt_sources update

# library SOURCE-PACKAGE [CMAKE OPTION...]
library() {
  apt_sources source "$1"
  license "$1" "$1"-*/debian/copyright
  cmake -S "$1"-*/ -B "build/$1" -G Ninja --log-level=WARNING -DCMAKE_INSTALL_PREFIX=/usr \
    -DCMAKE_INSTALL_LIBDIR="lib/$triplet" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$processor" \
    -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF -DCMAKE_INSTALL_MESSAGE=NEVER "${@:2}"
  cmake --build "build/$1" --target install
}

export CFLAGS='-fstack-protector-strong -D_FORTIFY_SOURCE=2'
export CXXFLAGS=$CFLAGS

# A cross build cannot try poll(), and would fall back on select(), which fails from descriptor 1,024.
library curl -DHAVE_POLL_FINE=1 \
  -DHTTP_ONLY=ON -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF -DCURL_USE_OPENSSL=ON -DCURL_ZLIB=OFF \
  -DCURL_USE_LIBPSL=OFF -DCURL_USE_LIBSSH2=OFF -DUSE_LIBIDN2=OFF -DCURL_DISABLE_ALTSVC=ON -DCURL_DISABLE_COOKIES=ON \
  -DCURL_DISABLE_DOH=ON -DCURL_DISABLE_HSTS=ON -DCURL_DISABLE_NETRC=ON -DCURL_DISABLE_NTLM=ON \
  -DCURL_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt -DCURL_CA_PATH=/etc/ssl/certs
# Its CMake build lists shared objects here.
sed -i '/^Libs.private:/d; s/-lcurl .*/-lcurl -lssl -lcrypto/' "/usr/lib/$triplet/pkgconfig/libcurl.pc"
library fmtlib -DFMT_DOC=OFF -DFMT_TEST=OFF
library spdlog -DSPDLOG_FMT_EXTERNAL=ON -DSPDLOG_BUILD_EXAMPLE=OFF
library simdjson
library prometheus-cpp -DENABLE_PULL=OFF -DENABLE_PUSH=OFF -DENABLE_TESTING=OFF -DUSE_THIRDPARTY_LIBRARIES=OFF

rm -rf "$PWD"

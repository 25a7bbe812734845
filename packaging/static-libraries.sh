#!/usr/bin/env bash
# Builds, from Debian's source packages, the libraries that Debian ships with no usable archive, and
# installs them under /usr. It is meant for the Dockerfile's throw-away stage.
set -euo pipefail
cd "$(mktemp -d)"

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
  cmake -S "$1"-*/ -B "build/$1" -G Ninja --log-level=WARNING -DCMAKE_INSTALL_PREFIX=/usr \
    -DCMAKE_BUILD_TYPE=MinSizeRel -DBUILD_SHARED_LIBS=OFF -DCMAKE_INSTALL_MESSAGE=NEVER "${@:2}"
  cmake --build "build/$1" --target install
}

# A section for each function lets the linker drop those that nothing calls.
export CFLAGS='-ffunction-sections -fdata-sections -fstack-protector-strong -D_FORTIFY_SOURCE=2'
export CXXFLAGS=$CFLAGS

library curl -DHTTP_ONLY=ON -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF -DCURL_USE_OPENSSL=ON -DCURL_ZLIB=OFF \
  -DCURL_USE_LIBPSL=OFF -DCURL_USE_LIBSSH2=OFF -DUSE_LIBIDN2=OFF -DCURL_DISABLE_ALTSVC=ON -DCURL_DISABLE_COOKIES=ON \
  -DCURL_DISABLE_DOH=ON -DCURL_DISABLE_HSTS=ON -DCURL_DISABLE_NETRC=ON -DCURL_DISABLE_NTLM=ON \
  -DCURL_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt -DCURL_CA_PATH=/etc/ssl/certs
# Its CMake build lists shared objects here.
sed -i '/^Libs.private:/d; s/-lcurl .*/-lcurl -lssl -lcrypto/' "$(pkg-config --path libcurl)"
library fmtlib -DFMT_DOC=OFF -DFMT_TEST=OFF
library spdlog -DSPDLOG_FMT_EXTERNAL=ON -DSPDLOG_BUILD_EXAMPLE=OFF
library simdjson
library prometheus-cpp -DENABLE_PULL=OFF -DENABLE_PUSH=OFF -DENABLE_TESTING=OFF -DUSE_THIRDPARTY_LIBRARIES=OFF

rm -rf "$PWD"

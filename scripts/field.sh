# shellcheck shell=bash
# Real programs with and without a keeper. Sourced by ./dev.

field_home() {
  # shellcheck disable=SC2154 # from packages.sh
  echo "$tools_dir/field"
}

# is_installed NAME PIN: whether mark_installed was last given the same.
is_installed() { [[ -f $(field_home)/pins/$1 && $(<"$(field_home)/pins/$1") == "$2" ]]; }
mark_installed() { install -D -m 644 /dev/stdin "$(field_home)/pins/$1" <<<"$2"; }

# field_go MODULE ARGUMENT...: with the toolchain that the module names.
field_go() {
  local module=tools/field/go/$1
  GOTOOLCHAIN=go$(sed -n 's/^go //p' "$module/go.mod") GOGC=400 nice -n 19 go -C "$module" "${@:2}"
}

# build_program NAME MODULE PACKAGE
build_program() {
  local pin
  pin=$(sha256sum <"tools/field/go/$2/go.mod")
  is_installed "$1" "$pin" && return
  say "Building $1, which takes some minutes"
  quietly field_go "$2" build -trimpath -buildvcs=false -gcflags=all=-dwarf=false '-ldflags=-s -w' \
    -o "$(field_home)/bin/$1" "$3"
  mark_installed "$1" "$pin"
}

# copy_crds NAME MODULE UPSTREAM PATTERN: without the labels that only Helm can fill in.
copy_crds() {
  local folder
  folder=$(field_go "$2" list -m -f '{{.Dir}}' "$3")
  # shellcheck disable=SC2086 # a pattern
  awk 'FNR == 1 {print "---"} !/: \047\{\{/' "$folder"/$4 | install -D -m 644 /dev/stdin "$(field_home)/crds/$1/all.yaml"
}

need_go_programs() {
  local flux=github.com/fluxcd cert_manager=github.com/cert-manager/cert-manager envoy=github.com/envoyproxy/gateway
  need_go
  build_program etcd etcd go.etcd.io/etcd/server/v3
  build_program source-controller flux $flux/source-controller
  build_program kustomize-controller flux $flux/kustomize-controller
  build_program cert-manager cert-manager $cert_manager/cmd/controller
  build_program cainjector cert-manager $cert_manager/cmd/cainjector
  build_program envoy-gateway envoy-gateway $envoy/cmd/envoy-gateway
  copy_crds flux-source flux $flux/source-controller 'config/crd/bases/*.yaml'
  copy_crds flux-kustomize flux $flux/kustomize-controller 'config/crd/bases/*.yaml'
  copy_crds cert-manager cert-manager $cert_manager 'deploy/crds/*.yaml'
  copy_crds gateway-api envoy-gateway $envoy charts/gateway-helm/charts/crds/crds/gatewayapi-crds.yaml
}

# need_conda NAME PACKAGE...
need_conda() {
  is_installed "$1" "${*:2}" && return
  say "Installing ${*:2} from conda-forge"
  quietly micromamba create -y -q -p "$(field_home)/$1" --override-channels -c conda-forge "${@:2}"
  mark_installed "$1" "${*:2}"
}

# need_watchers FOLDER CONDA-NAME [NPM OPTION...]: a copy of tools/field/watchers, with its packages.
need_watchers() {
  local copy pin
  copy=$(field_home)/$1
  pin=$(sha256sum <tools/field/watchers/package-lock.json)
  install -D -m 644 -t "$copy" tools/field/watchers/*
  is_installed "$1" "$pin" && return
  PATH=$(field_home)/$2/bin:$PATH quietly npm ci --prefix "$copy" --ignore-scripts --no-audit "${@:3}"
  mark_installed "$1" "$pin"
}

need_field_programs() {
  need_kubernetes
  need_opentofu
  need_packages curl haproxy iproute2
  need_conda conda traefik=3.7.1 prometheus=2.34.0 python=3.11 python-kubernetes=35.0.0 nodejs=24
  need_watchers watchers conda --omit=dev
  need_go_programs
}

# field_stage STAGE WRAPPER [ARGUMENT...]
field_stage() {
  as_root env PATH="$(field_home)/bin:$PATH" KEEP_SCRATCH="${KEEP_SCRATCH:-}" FIELD_HOME="$(field_home)" FIELD_STAGE="$1" \
    "$2" build/tools/field/field "${@:3}"
}

# field [FLAG...] [PROGRAM...]
field() {
  build field
  [[ " $* " != *" --help "* ]] || exec build/tools/field/field --help
  local stages status=0
  stages=$(FIELD_STAGE=plan build/tools/field/field "$@")
  [[ -z $stages ]] || need_field_programs
  [[ $stages != *kubelet* ]] || need_node
  [[ $stages != *lanes* ]] || field_stage lanes tools/field/isolate "$@" || status=1
  [[ $stages != *kubelet* ]] || field_stage kubelet tests/pods/node/run "$@" || status=1
  build/tools/field/field "$@" || status=1
  return $status
}

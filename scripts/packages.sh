# shellcheck shell=bash
# Installs what is missing. Sourced by ./dev.

tools_dir=${XDG_CACHE_HOME:-$HOME/.cache}/leasekeeper
kubernetes_dir=$tools_dir/kubernetes
export PATH=$kubernetes_dir/bin:$PATH:/usr/sbin:/sbin
export CCACHE_BASEDIR=$PWD # so that builds of other copies of the source share the cache

as_root() {
  if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

# If one is missing, the others are brought up to date with it.
need_packages() {
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# With the current system headers, which the image's build has too, it can reuse what was compiled here.
need_compiler() {
  need_packages libc6-dev linux-libc-dev g++ meson ninja-build pkg-config ccache doctest-dev libboost1.81-dev libcurl4-openssl-dev \
    libcxxopts-dev libnghttp2-dev libprotozero-dev libre2-dev libsimdjson-dev libspdlog-dev libssl-dev libyaml-cpp-dev \
    libyaml-dev nlohmann-json3-dev prometheus-cpp-dev
}

need_kubernetes() {
  need_packages etcd-server openssl
  local program
  for program in kube-apiserver kubelet kubectl helm; do
    [[ -x $kubernetes_dir/bin/$program ]] && continue
    command -v micromamba >/dev/null ||
      die "micromamba is needed to install Kubernetes from conda-forge: install it, then run this again"
    say "Installing Kubernetes and Helm from conda-forge into $kubernetes_dir"
    micromamba create -y -q -p "$kubernetes_dir" --override-channels -c conda-forge \
      kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 kubernetes-helm=4
    return
  done
}

# For the test operator. It comes from conda-forge unless this machine's is new enough.
need_go() {
  export PATH=$tools_dir/go/bin:$PATH CGO_ENABLED=0 GOTOOLCHAIN=local
  command -v go >/dev/null && go -C tests/operator list -m &>/dev/null && return
  say "Installing Go from conda-forge into $tools_dir/go"
  micromamba create -y -q -p "$tools_dir/go" --override-channels -c conda-forge 'go-nocgo>=1.25'
  hash -r
}

build_operator() {
  need_go
  say "Building the test operator"
  quietly env GOGC=400 nice -n 19 go -C tests/operator build -trimpath -buildvcs=false -o ../../build/tests/operator
}

# Its state lock is a Lease.
need_opentofu() {
  [[ -x $kubernetes_dir/bin/tofu ]] && return
  say "Installing OpenTofu from conda-forge into $tools_dir/opentofu"
  micromamba create -y -q -p "$tools_dir/opentofu" --override-channels -c conda-forge opentofu
  ln -sf "$tools_dir/opentofu/bin/tofu" "$kubernetes_dir/bin/tofu"
}

# As helm3, since it takes a post-renderer in another way than Helm 4.
need_helm3() {
  [[ -x $kubernetes_dir/bin/helm3 ]] && return
  say "Installing Helm 3 from conda-forge into $tools_dir/helm3"
  micromamba create -y -q -p "$tools_dir/helm3" --override-channels -c conda-forge kubernetes-helm=3
  ln -sf "$tools_dir/helm3/bin/helm" "$kubernetes_dir/bin/helm3"
}

# shellcheck shell=bash
# The sanitizer build and the Node tools, shared by tests/run and .ci/lint.

# shellcheck source=deploy/common.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../deploy/common.sh"

build_dir=$root/build/sanitize

configure_tests() {
  install_build_packages libclang-rt-19-dev llvm-19 libgtest-dev libgmock-dev \
    openssl procps python3 bsdutils util-linux iproute2 rocksdb-tools strace \
    chromium postgresql git zsh fish dpkg-dev file man-db systemd
  configure "$build_dir" -DCMAKE_BUILD_TYPE=Debug -DMCPHUB_TESTS=ON -DMCPHUB_SANITIZE=ON
}

node_is_recent() {
  have npm && node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null
}

# Puts Node 22 or newer on PATH (Debian 12 has 18), and installs the tests' npm packages.
prepare_node() {
  if ! node_is_recent; then
    local dir=$cache/node22
    if [[ ! -x $dir/bin/node || ! -x $dir/bin/npm ]]; then
      have micromamba || die "the tests need Node 22 or newer, with npm" \
        "Put it on PATH, or install micromamba, with which this script gets Node from conda-forge."
      step "Installing Node 22 in $dir"
      rm -rf -- "$dir"
      micromamba create -q -y -p "$dir" -c conda-forge nodejs=22 || die "Node 22 could not be installed"
    fi
    export PATH=$dir/bin:$PATH
    node_is_recent || die "the Node in $dir does not run" "Remove that directory and try again."
  fi
  install_npm_packages tests
}

# install_npm_packages FOLDER: installs what the lock file in that folder of the checkout names, if it has changed.
install_npm_packages() {
  local lock=$root/$1/package-lock.json installed=$root/$1/node_modules/.installed-lock.json
  if cmp -s "$lock" "$installed"; then return; fi
  step "Installing the npm packages of $1/"
  (cd "$root/$1" && npm ci --ignore-scripts --no-audit --no-fund) || die "npm ci failed in $1/"
  cp "$lock" "$installed"
}

# Puts uv on PATH, which Debian 12 does not package.
prepare_uv() {
  if have uv; then return; fi
  local dir=$cache/uv
  if [[ ! -x $dir/bin/uv ]]; then
    have micromamba || die "the tests need uv" "Put it on PATH, or install micromamba, with which this script gets it from conda-forge."
    step "Installing uv in $dir"
    rm -rf -- "$dir"
    micromamba create -q -y -p "$dir" -c conda-forge uv || die "uv could not be installed"
  fi
  export PATH=$PATH:$dir/bin
}

# unpack_program FOLDER PACKAGE PATH: puts the program at that path in a Debian package on PATH, unless one is there.
# The package is only unpacked, in that folder of the cache, since installing it would start a service.
unpack_program() {
  local dir=$cache/$1 package=$2 path=$3 program=${3##*/}
  if have "$program"; then return; fi
  if [[ ! -x $dir/$path ]]; then
    step "Unpacking $program in $dir"
    rm -rf -- "$dir"
    mkdir -p -- "$dir"
    (cd "$dir" && { apt-get -q download "$package" || { run_apt update && apt-get -q download "$package"; }; } &&
      dpkg-deb -x "$package"_*.deb . && rm "$package"_*.deb) ||
      die "the tests need $program" "Put it on PATH, or run apt-get update and try again."
  fi
  export PATH=$PATH:$dir/${path%/*}
}

prepare_promtool() { unpack_program prometheus prometheus usr/bin/promtool; }
prepare_etcd() { unpack_program etcd etcd-server usr/bin/etcd; }
prepare_nginx() { unpack_program nginx nginx usr/sbin/nginx; }

# run_parts PREFIX PART...: calls PREFIX_PART for each, and fails at the end if any of them did.
run_parts() {
  local part failed=()
  for part in "${@:2}"; do
    step "$1: $part"
    # A subshell that is tested by `if` or `||` ignores `set -e`; this one does not.
    set +e
    (
      set -e
      "$1_$part"
    )
    # shellcheck disable=SC2181
    (($? == 0)) || failed+=("$part")
    set -e
  done
  ((${#failed[@]} == 0)) || die "$1 failed: ${failed[*]}"
  step "$1 passed: ${*:2}"
}

# shellcheck shell=bash
# Package installation and building, shared by the scripts in deploy/, tests/run and .ci/lint.

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd -P)
cache=${XDG_CACHE_HOME:-${HOME:-$root}/.cache}/mcphub

build_packages=(
  bubblewrap nftables ca-certificates ccache clang-19 cmake make mold ninja-build pkg-config protobuf-compiler
  libarchive-dev libboost1.81-dev libcli11-dev libcurl4-openssl-dev libfmt-dev libgrpc++-dev libprotobuf-dev
  libpcre2-dev libre2-dev librocksdb-dev libsimdjson-dev libspdlog-dev libsqlite3-dev libssl-dev nlohmann-json3-dev
  libtomlplusplus-dev prometheus-cpp-dev
)

step() { printf '==> %s\n' "$*" >&2; }

# die WHAT [HINT...]
die() {
  printf 'error: %s\n' "$1" >&2
  (($# == 1)) || printf '  %s\n' "${@:2}" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

writable() { mkdir -p -- "$1" 2>/dev/null && [[ -w $1 ]]; }

# run_apt ARGUMENT...: apt-get as root.
run_apt() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=600 "$@"
}

# Installs those of the named Debian packages that are missing. Only then does it need root.
install_packages() {
  if ! have apt-get || ! have dpkg-query; then
    die "this system has no apt, so packages cannot be checked or installed" \
      "On Debian 12 the command is: apt-get install $*" \
      "Install their equivalents, then: cmake -B build && cmake --build build && cmake --install build"
  fi

  local present package missing=()
  # A package also counts when another provides it, as pkgconf does pkg-config.
  present=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' | grep '^installed ' | tr ',\n' '  ')
  for package; do
    [[ $present == *" $package "* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local hint=("As root, run: apt-get update && apt-get install ${missing[*]}" "Then run this command again.")
  ((EUID == 0)) || have sudo || die "packages are missing, and there is no sudo to install them with" "${hint[@]}"
  step "Installing packages: ${missing[*]}"
  # One unreachable source fails the update, though the install may not need that source.
  run_apt update || true
  run_apt install -y --no-install-recommends "${missing[@]}" ||
    die "the missing packages could not be installed" "${hint[@]}"
}

# install_build_packages [PACKAGE...]: what a build needs, and those. Any Node from 18 on builds the console.
install_build_packages() {
  local packages=("${build_packages[@]}" "$@")
  have node || packages+=(nodejs)
  have npm || packages+=(npm)
  install_packages "${packages[@]}"
}

# One job a core, as far as memory goes: the largest files take about 2 GB to compile.
job_count() {
  local cores bytes limit
  cores=$(nproc)
  bytes=$(($(awk '/^MemAvailable:/ { print $2 }' /proc/meminfo) * 1024))
  # In a container, /proc/meminfo describes the host.
  limit=$(cat /sys/fs/cgroup/memory.max 2>/dev/null || true)
  if [[ $limit =~ ^[0-9]+$ ]] && ((limit < bytes)); then bytes=$limit; fi
  local fit=$((bytes >> 31))
  echo $((fit < 1 ? 1 : fit < cores ? fit : cores))
}

# configure DIR [CMAKE_OPTION...]
configure() {
  local dir=$1 fresh=()
  # CMake refuses a cache left by another generator, or by a checkout that has since moved.
  if ! grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$dir/CMakeCache.txt" ||
    ! grep -qsxF "CMAKE_GENERATOR:INTERNAL=Ninja" "$dir/CMakeCache.txt"; then
    fresh=(--fresh)
  fi
  cmake "${fresh[@]}" -S "$root" -B "$dir" -G Ninja --log-level=WARNING "${@:2}"
}

# build DIR [CMAKE_BUILD_OPTION...]
build() { cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(job_count)}" "${@:2}"; }

# build_release [CMAKE_OPTION...]: builds in the checkout, or in the cache if that is read-only, and sets release_dir.
build_release() {
  release_dir=$root/build/release
  writable "$release_dir" || release_dir=$cache/build-$(sha256sum <<<"$root" | cut -c1-12)
  step "Building in $release_dir (the first build takes several minutes)"
  configure "$release_dir" -DCMAKE_BUILD_TYPE=Release "$@"
  build "$release_dir"
}

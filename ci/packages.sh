# shellcheck shell=bash
# The Debian and Ubuntu packages that each job needs, and a function that installs those that are missing.

compile_packages=(
  g++ cmake ninja-build pkg-config ccache
  libarchive-dev libbenchmark-dev libboost-dev libcli11-dev libdw-dev libfmt-dev libtomlplusplus-dev nlohmann-json3-dev
  libjpeg-dev libmd-dev libpcre2-dev libpng-dev libpugixml-dev libsimdjson-dev libxxhash-dev libzstd-dev
  ocl-icd-opencl-dev zlib1g-dev
)
run_packages=(pocl-opencl-icd python3 python3-jinja2 python3-matplotlib)
# For the MPI and OpenGL workers.
worker_packages=(
  libmpich-dev libopenmpi-dev mpich openmpi-bin
  libegl-dev libegl-mesa0 libgl-dev libgl1-mesa-dri libvulkan-dev libx11-dev
)
# shellcheck disable=SC2034  # read by the scripts that source this file
build_packages=("${compile_packages[@]}" "${run_packages[@]}" "${worker_packages[@]}")
# shellcheck disable=SC2034
test_packages=(
  ffmpeg libbenchmark-tools libglx-mesa0 libgmock-dev libgtest-dev librapidcheck-dev oclgrind
  python3-jsonschema python3-markdown-it python3-numpy python3-pil python3-pyopencl python3-pytest python3-scipy
  python3-yaml xvfb iproute2 locales munge slurm-client slurmctld slurmd
)
# To build for Windows, and to test that under Wine.
# shellcheck disable=SC2034
windows_packages=(
  ccache cmake g++-mingw-w64-x86-64-posix ninja-build
  libboost-dev libcli11-dev libfmt-dev libtomlplusplus-dev nlohmann-json3-dev opencl-c-headers
)
# shellcheck disable=SC2034
wine_packages=(python3-pip wine wine64)
# Left out where the distribution has none, as Debian 13 has no oclgrind. The tests that need one are then skipped.
optional_packages=(oclgrind)
# shellcheck disable=SC2034
imagemagick_packages=(dpkg-dev g++ libjpeg-dev libltdl-dev libpng-dev make ocl-icd-opencl-dev pkg-config zlib1g-dev)
# Where ci/imagemagick builds it. cmake/Magick.cmake looks there too.
# shellcheck disable=SC2034
imagemagick_prefix=${XDG_CACHE_HOME:-${HOME:-/nonexistent}/.cache}/clrig/imagemagick

# The release of clang-format and clang-tidy that the code is held to; others disagree in details.
llvm=${CLRIG_LLVM:-22}
# shellcheck disable=SC2034
lint_packages=("clang-$llvm" "clang-format-$llvm" "clang-tidy-$llvm" git python3-venv shellcheck)

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "This needs root, and there is no sudo. As root, run: $*" >&2
    return 1
  fi
}

# Whether a package is optional, and apt's lists, as they are now, do not have it.
is_left_out() {
  [[ " ${optional_packages[*]} " == *" $1 "* && $(LC_ALL=C apt-cache policy "$1") != *"Candidate: "[0-9]* ]]
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. The build needs the likes of: $*" >&2
    return 0
  fi
  local package missing=()
  for package in "$@"; do
    # shellcheck disable=SC2016  # the format is dpkg-query's
    dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  local wanted=()
  for package in "${missing[@]}"; do is_left_out "$package" || wanted+=("$package"); done
  ((${#wanted[@]} > 0)) || return 0

  # One unreachable third-party source fails the update, and need not fail the install.
  as_root apt-get update -qq || true
  # Again, since the lists may have been empty.
  wanted=()
  for package in "${missing[@]}"; do is_left_out "$package" || wanted+=("$package"); done
  echo "Installing with apt-get: ${wanted[*]}"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${wanted[@]}" >/dev/null
}

# Sets the array `apt` to the options with which apt finds source packages. They name lists in the current folder, so
# that the system's sources stay as they are and no root is needed.
list_source_packages() {
  local list parts file
  apt=(-o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/sources"
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache")
  mkdir -p sources lists/partial cache
  eval "$(apt-config shell list Dir::Etc::SourceList/f parts Dir::Etc::SourceParts/d)"
  for file in "$list" "$parts"/*.list "$parts"/*.sources; do
    [[ -r $file ]] || continue
    sed -E '/^\s*deb-src\s/d; s/^\s*deb\s/deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"sources/${file##*/}"
  done
  # Third parties often publish no sources, which fails the update and not the download.
  apt-get "${apt[@]}" -qq update || true
}

# Only CI cannot do without it.
provide_imagemagick() {
  ci/imagemagick >/dev/null && return
  echo "ImageMagick could not be built with OpenCL; docs/install.md says how to use another build." >&2
  [[ -z ${CI:-} ]] || return 1
  echo "Going on without it: magick-resize will not run through OpenCL." >&2
}

#!/bin/sh
# Needs GCC 16 and CMake 4.4. Installs what else a Debian or Ubuntu machine lacks, builds in build/, and then
# runs one of:
#   phold   PHOLD on 2 ranks
#   test    all tests
# Further arguments are more packages to install.
set -eu
cd "$(dirname "$0")/.."

goal=${1:-}
case $goal in
  phold | test) shift ;;
  *) echo "usage: $0 phold|test" >&2 && exit 2 ;;
esac

packages="libc6-dev make ninja-build git python3 openmpi-bin libopenmpi-dev libboost-dev libboost-mpi-dev
  libboost-serialization-dev libboost-context-dev libcli11-dev nlohmann-json3-dev libmetis-dev libbenchmark-dev"
missing=
if command -v dpkg-query >/dev/null; then
  installed() { dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed'; }
  for package in $packages "$@"; do installed "$package" || missing="$missing $package"; done
  installed catch2 || installed libcatch2-dev || missing="$missing catch2"
fi
if [ -n "$missing" ]; then
  as_root=
  [ "$(id -u)" = 0 ] || as_root=sudo
  if [ -n "$as_root" ] && ! command -v sudo >/dev/null; then
    echo "Without root or sudo, ask an administrator to run: apt-get install$missing" >&2 && exit 1
  fi
  $as_root apt-get update -qq
  # Catch2 3 has its library in a package of its own.
  case $missing in *catch2) ! apt-cache show libcatch2-dev >/dev/null 2>&1 || missing="$missing libcatch2-dev" ;; esac
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi

if [ "$goal" = phold ]; then
  cmake --preset release
  cmake --build --preset release --target phold
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  export OMPI_MCA_plm_rsh_agent=false  # nothing is started on another machine, so ssh need not be installed
  timeout 120 mpirun -n 2 build/examples/phold
else
  # A compiler can take 2 GB.
  jobs=$(awk -v cores="$(nproc)" '/MemTotal/ { fit = int($2 / 2000000) + 1; print fit < cores ? fit : cores }' /proc/meminfo)
  cmake --preset test
  cmake --build --preset test -j "$jobs"
  ctest --preset test
fi

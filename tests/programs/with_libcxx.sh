#!/bin/sh
# Builds and runs the unit tests with clang 22 and libc++ on Debian 12. Needs the package clang-22, and deb-src
# among apt's sources. All else is fetched into FOLDER and kept there; nothing is installed.
# Usage: with_libcxx.sh FOLDER [prepare]
set -eu
project=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$1" && cd "$1"
folder=$PWD

# libc++ is only unpacked, since installing one version removes all others.
if [ ! -d usr ]; then
  apt-get download libc++-22-dev libc++abi-22-dev
  for package in ./*.deb; do dpkg -x "$package" .; done
fi
libraries=$(dirname usr/lib/*-linux-*/libc++.a)
# Boost 1.74 uses names that later standards have removed.
cat >c++ <<END
#!/bin/sh
exec clang++-22 -nostdinc++ -isystem "$folder/usr/lib/llvm-22/include/c++/v1" \\
  -DBOOST_NO_CXX98_FUNCTION_BASE -D_LIBCPP_ENABLE_CXX20_REMOVED_TYPE_TRAITS \\
  "\$@" -Qunused-arguments -nostdlib++ -L"$folder/$libraries" -l:libc++.a -l:libc++abi.a
END
chmod +x c++

# Debian's Boost libraries are built for libstdc++, but its headers serve both.
if [ ! -f libboost.a ]; then
  [ -f boost1.74_*.orig.tar.xz ] || apt-get source --download-only boost1.74
  tar -xf boost1.74_*.orig.tar.xz --wildcards '*/libs/mpi/src/*' '*/libs/serialization/src/*' '*/libs/context/src/*'
  mkdir -p objects
  for source in boost/libs/mpi/src/*.cpp boost/libs/serialization/src/*.cpp boost/libs/context/src/posix/*.cpp; do
    case $source in *xml* | *_w[io]* | *text_[io]*) continue ;; esac
    ./c++ -std=c++14 -w -DOMPI_SKIP_MPICXX $(mpicxx --showme:compile) -c "$source" -o "objects/${source##*/}.o"
  done
  ar rcs libboost.a objects/*.o
fi
echo 'set(PACKAGE_VERSION 1.74.0)
set(PACKAGE_VERSION_COMPATIBLE TRUE)' >BoostConfigVersion.cmake
cat >BoostConfig.cmake <<END
if(NOT TARGET Boost::mpi)
  foreach(name mpi serialization context)
    add_library(Boost::\${name} INTERFACE IMPORTED)
    target_link_libraries(Boost::\${name} INTERFACE "$folder/libboost.a" -l:libboost_context.a MPI::MPI_CXX)
  endforeach()
endif()
END

cmake -S "$project" -B build -G Ninja -DCMAKE_CXX_COMPILER="$folder/c++" -DBoost_DIR="$folder" \
  -DCMAKE_BUILD_TYPE=None -DLOOKBACK_BUILD_BENCHMARKS=OFF
if [ "${2:-}" = prepare ]; then exit; fi
cmake --build build -j 2 --target core_tests unit_tests
ctest --test-dir build -L unit --output-on-failure

cmake_minimum_required(VERSION 3.21)
project(lookback VERSION 0.1.0 DESCRIPTION "Parallel discrete-event simulation with look-back" LANGUAGES CXX)

option(LOOKBACK_BUILD_EXAMPLES "Build the example models" ${PROJECT_IS_TOP_LEVEL})
option(LOOKBACK_BUILD_TESTS "Build the tests, and the examples that they run" ${PROJECT_IS_TOP_LEVEL})
option(LOOKBACK_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})

include(cmake/lookback-components.cmake)
include(GNUInstallDirs)

add_library(lookback INTERFACE)
add_library(lookback::lookback ALIAS lookback)
target_include_directories(lookback INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(lookback INTERFACE cxx_std_20)
lookback_find_core(find_package REQUIRED)
target_link_libraries(lookback INTERFACE MPI::MPI_CXX Boost::mpi Boost::serialization)
set(lookback_component_scope GLOBAL)
lookback_add_components()

include(cmake/install.cmake)

if(LOOKBACK_BUILD_EXAMPLES OR LOOKBACK_BUILD_TESTS OR LOOKBACK_BUILD_BENCHMARKS)
  include(cmake/development.cmake)
  add_subdirectory(examples)
endif()
if(LOOKBACK_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(LOOKBACK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# The dependencies, found alike in this project's build and by find_package(lookback).

macro(lookback_find_core find)
  if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
     OR (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22))
    message(FATAL_ERROR "lookback needs GCC 16 or Clang 22, but ${CMAKE_CXX_COMPILER} is version "
      "${CMAKE_CXX_COMPILER_VERSION}. Set CXX, and configure in a fresh folder.")
  endif()
  set(MPI_CXX_SKIP_MPICXX ON)
  cmake_language(CALL ${find} MPI ${ARGN} COMPONENTS CXX)
  cmake_language(CALL ${find} Boost 1.74 CONFIG ${ARGN} COMPONENTS mpi serialization)
endmacro()

# Defines lookback::<name> if all that it links to has been found.
function(lookback_add_component name)
  foreach(dependency IN LISTS ARGN)
    if(NOT TARGET ${dependency} AND NOT EXISTS "${dependency}")
      return()
    endif()
  endforeach()
  if(NOT TARGET lookback::${name})
    add_library(lookback::${name} INTERFACE IMPORTED ${lookback_component_scope})
    target_link_libraries(lookback::${name} INTERFACE lookback::lookback ${ARGN})
  endif()
endfunction()

# The optional components. The core needs none of their dependencies.
function(lookback_add_components)
  find_package(CLI11 2 CONFIG QUIET)
  find_package(nlohmann_json 3.9 CONFIG QUIET)
  lookback_add_component(command_line CLI11::CLI11 nlohmann_json::nlohmann_json)

  find_package(Boost 1.74 CONFIG QUIET COMPONENTS context)
  lookback_add_component(simulated Boost::context)

  find_library(LOOKBACK_METIS_LIBRARY metis)
  find_path(LOOKBACK_METIS_INCLUDE_DIR metis.h)
  if(LOOKBACK_METIS_INCLUDE_DIR)
    lookback_add_component(metis ${LOOKBACK_METIS_LIBRARY})
  endif()
  if(TARGET lookback::metis)
    target_include_directories(lookback::metis INTERFACE ${LOOKBACK_METIS_INCLUDE_DIR})
  endif()
endfunction()

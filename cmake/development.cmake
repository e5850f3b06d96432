# Settings for this project's own programs. None of them reaches a user of the library.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

foreach(component command_line simulated metis)
  if(NOT TARGET lookback::${component})
    message(FATAL_ERROR "The examples, tests and benchmarks need the dependencies of lookback::${component}. "
      "Run cmake/quickstart.sh, or turn the LOOKBACK_BUILD_* options off.")
  endif()
endforeach()

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Fused multiply-adds would make a model's times, and so its digest, depend on the processor.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -ffp-contract=off)

find_package(Catch2 REQUIRED)
find_package(Threads REQUIRED)
find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)

add_library(test_runner OBJECT support/catch_runner.cpp)
target_include_directories(test_runner PUBLIC .)
target_compile_features(test_runner PUBLIC cxx_std_23)
target_compile_options(test_runner PRIVATE -O0 INTERFACE $<$<CONFIG:Release>:-O1>)
# Catch2's macros use __COUNTER__.
target_compile_options(test_runner PUBLIC $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>)
target_link_libraries(test_runner PUBLIC Catch2::Catch2)

# The queue, rollback and the controllers. This program cannot even find MPI's header.
add_executable(core_tests support/core_main.cpp)
target_include_directories(core_tests PRIVATE ../include ../benchmarks)
target_link_libraries(core_tests PRIVATE test_runner Boost::serialization)

add_executable(unit_tests support/main.cpp)
target_include_directories(unit_tests PRIVATE ../benchmarks)
target_compile_definitions(unit_tests PRIVATE LOOKBACK_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_link_libraries(unit_tests PRIVATE
  test_runner lookback::command_line lookback::simulated lookback::metis example_models Threads::Threads)

# Files that use the same templates are compiled together. -DLOOKBACK_UNITY_TESTS=OFF suits work on one file.
option(LOOKBACK_UNITY_TESTS "Compile the unit tests in a few large units" ON)
set_target_properties(core_tests unit_tests PROPERTIES UNITY_BUILD ${LOOKBACK_UNITY_TESTS} UNITY_BUILD_MODE GROUP)
# GCC takes the files of such a unit for headers, and then objects to local types in a coroutine's frame.
target_compile_options(unit_tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
function(add_test_sources target group)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endfunction()
add_test_sources(core_tests core detail/containers/*.cpp detail/queue/*.cpp detail/timewarp/*.cpp detail/control/*.cpp)
add_test_sources(unit_tests engine support/random_model.cpp support/scripted.cpp
  simulation/*.cpp check/*.cpp detail/audit/*.cpp examples/*.cpp io/*.cpp state/*.cpp)
add_test_sources(unit_tests scripts script/*.cpp)
add_test_sources(unit_tests graph support/harness.cpp support/injected_faults.cpp
  graph/*.cpp partition/*.cpp io/graph_*.cpp detail/formats/*.cpp detail/net/*.cpp detail/values/*.cpp detail/output/*.cpp)

# The fuzz target and the sound model are only compiled here.
add_library(compiled_only OBJECT EXCLUDE_FROM_ALL fuzz/parsers.cpp mistakes/model.cpp packaging/main.cpp
  packaging/second_unit.cpp ../examples/embedded/main.cpp)
target_link_libraries(compiled_only PRIVATE lookback::lookback example_models)

add_executable(failing_mpi programs/failing_mpi.cpp)
target_compile_options(failing_mpi PRIVATE -O0)
target_link_libraries(failing_mpi PRIVATE lookback::lookback)

# All that the tests run. That leaves out the benchmarks.
add_custom_target(tested)
add_dependencies(tested core_tests unit_tests failing_mpi phold queueing circuit torus epidemic halo machine_shop cellular)

# The programs in the manual.
file(GLOB pages CONFIGURE_DEPENDS ../README.md ../docs/*.md)
foreach(page IN LISTS pages)
  file(STRINGS ${page} mains REGEX "^int main")
  cmake_path(GET page STEM name)
  if(mains)
    add_custom_command(OUTPUT page_${name}.cpp DEPENDS ${page}
      COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/programs/pages.py ${page} page_${name}.cpp)
    add_executable(page_${name} page_${name}.cpp)
    target_compile_options(page_${name} PRIVATE -O0)
    target_link_libraries(page_${name} PRIVATE lookback::lookback)
    add_dependencies(tested page_${name})
  endif()
endforeach()

# Open MPI: any user, any number of cores, shared memory only, and a quick start. It looks up the host's
# name at each start, which can wait seconds for a name server if /etc/hosts lacks it.
set(environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,openib,ofi,uct OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_plm_rsh_agent=false
  OMPI_MCA_odls_base_sigkill_timeout=0 RES_OPTIONS=attempts:0
  ASAN_OPTIONS=handle_sigill=2
  LSAN_OPTIONS=print_suppressions=0:fast_unwind_on_malloc=1:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.txt
  PYTHONDONTWRITEBYTECODE=1 LOOKBACK_BUILD=${PROJECT_BINARY_DIR} LOOKBACK_MPIEXEC=${MPIEXEC_EXECUTABLE}
  LOOKBACK_CMAKE=${CMAKE_COMMAND} CXX=${CMAKE_CXX_COMPILER}
  "LOOKBACK_INCLUDES=$<JOIN:$<TARGET_PROPERTY:compiled_only,INCLUDE_DIRECTORIES>,:>")

function(lookback_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "LABEL;RANKS" "COMMAND")
  set(processors 1)
  if(test_RANKS)
    list(PREPEND test_COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${test_RANKS})
    list(APPEND environment LOOKBACK_RANKS=${test_RANKS})
    set(processors ${test_RANKS})
  endif()
  add_test(NAME ${name} COMMAND ${test_COMMAND} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/programs)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment}" LABELS ${test_LABEL} PROCESSORS ${processors} TIMEOUT 600)
endfunction()

set(unit_tests $<TARGET_FILE:unit_tests> --order decl --rng-seed 1)
lookback_test(core LABEL unit COMMAND core_tests)
foreach(tag random scripts balancing engine extremes values audit check io checkpoints graph known examples ranks)
  lookback_test(${tag} LABEL unit COMMAND ${unit_tests} [${tag}])
endforeach()
foreach(ranks 1 2 3 5)
  lookback_test(mpirun_${ranks} LABEL unit RANKS ${ranks} COMMAND ${unit_tests} [ranks])
endforeach()
# Each way of sending is tested with more than two ranks, whatever the number of cores.
set_property(TEST mpirun_3 APPEND PROPERTY ENVIRONMENT LOOKBACK_SHARED_MEMORY=0)
set_property(TEST mpirun_5 APPEND PROPERTY ENVIRONMENT LOOKBACK_SHARED_MEMORY=1)
foreach(script examples circuit recovery docs mistakes mpi_failures packaging)
  lookback_test(programs_${script} LABEL programs COMMAND Python3::Interpreter -m unittest test_${script})
endforeach()
set_property(TEST programs_mpi_failures APPEND PROPERTY ENVIRONMENT LOOKBACK_SHARED_MEMORY=1)
# Ranks spin while they wait, so these need the cores to themselves.
set_tests_properties(programs_examples programs_circuit programs_recovery PROPERTIES PROCESSORS 2)

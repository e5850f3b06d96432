find_package(Catch2 REQUIRED)
find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp engine/*.cpp graph/*.cpp io/*.cpp examples/*.cpp)
add_executable(unit_tests ${sources})
target_include_directories(unit_tests PRIVATE .)
target_compile_definitions(unit_tests PRIVATE LOOKBACK_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_compile_options(unit_tests PRIVATE -O1)
target_link_libraries(unit_tests PRIVATE
  lookback::command_line lookback::simulated lookback::metis example_models Catch2::Catch2)

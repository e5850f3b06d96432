# Tests and benchmarks include the models from here.
add_library(example_models INTERFACE)
target_include_directories(example_models INTERFACE .)

# Each example is a folder of sources, and lands in this folder under its name.
foreach(example phold queueing circuit torus epidemic halo machine_shop cellular)
  add_executable(${example} ${example}/main.cpp)
  target_link_libraries(${example} PRIVATE lookback::command_line)
endforeach()
target_link_libraries(circuit PRIVATE lookback::metis)
target_link_libraries(epidemic PRIVATE lookback::metis)

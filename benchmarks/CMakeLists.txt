find_package(benchmark REQUIRED)

foreach(program bulk_rate graph_rate model_rate simulated_scaling single_queue)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE lookback::command_line example_models)
endforeach()
target_link_libraries(simulated_scaling PRIVATE lookback::simulated)
target_compile_options(simulated_scaling PRIVATE -O1)  # it counts, and times nothing

foreach(program queue_bench rollback_bench transport_bench)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE lookback::lookback example_models benchmark::benchmark)
endforeach()
target_link_libraries(queue_bench PRIVATE benchmark::benchmark_main)
target_link_libraries(rollback_bench PRIVATE benchmark::benchmark_main)

# The yardstick gets every advantage.
add_executable(heap_baseline heap_baseline.cpp)
target_include_directories(heap_baseline PRIVATE ../include)
target_compile_features(heap_baseline PRIVATE cxx_std_23)
target_compile_options(heap_baseline PRIVATE -march=native -ffp-contract=fast)

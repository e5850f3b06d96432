# A project of its own: build it against an installed lookback.
cmake_minimum_required(VERSION 4.4)
project(embedded LANGUAGES CXX)

if(NOT TARGET lookback::lookback)
  find_package(lookback 0.1 REQUIRED)
endif()
add_executable(embedded main.cpp)
target_link_libraries(embedded PRIVATE lookback::lookback)

include(CMakeFindDependencyMacro)
include("${CMAKE_CURRENT_LIST_DIR}/lookback-components.cmake")

lookback_find_core(find_dependency)
include("${CMAKE_CURRENT_LIST_DIR}/lookback-targets.cmake")
lookback_add_components()

foreach(component IN LISTS lookback_FIND_COMPONENTS)
  if(TARGET lookback::${component})
    set(lookback_${component}_FOUND TRUE)
  elseif(lookback_FIND_REQUIRED_${component})
    set(lookback_FOUND FALSE)
    set(lookback_NOT_FOUND_MESSAGE "The component ${component} is unknown or lacks a dependency. \
command_line needs CLI11 and nlohmann_json, simulated needs Boost.Context, and metis needs METIS.")
  endif()
endforeach()

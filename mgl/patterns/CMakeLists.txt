# MapReduce, bags of tasks and sweeps. They are a part of the library, and use only its public API.
file(READ pairs.cl pairs_cl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pairs.cl)
configure_file(pairs_source.hpp.in generated/mgl/patterns/pairs_source.hpp @ONLY)

add_library(mgl-patterns OBJECT
  map_program.cpp map_reduce.cpp number_type.cpp outline.cpp shuffle.cpp sweep.cpp
  sweep_binding.cpp sweep_run.cpp task_bag.cpp)
target_include_directories(mgl-patterns PRIVATE ../include ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(mgl-patterns PRIVATE fmt::fmt)
set_target_properties(mgl-patterns PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(mgl PRIVATE mgl-patterns)

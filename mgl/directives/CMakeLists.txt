# What the output of mglc calls. It is a part of the library, and needs no LLVM.
add_library(mgl-directives OBJECT
  bounds.cpp combiners.cpp extents.cpp iterations.cpp loop.cpp mirror.cpp rows.cpp scope.cpp
  task.cpp use_tracker.cpp wait.cpp watch.cpp)
target_include_directories(mgl-directives PRIVATE ../include)
target_link_libraries(mgl-directives PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
target_link_libraries(mgl PRIVATE mgl-directives)

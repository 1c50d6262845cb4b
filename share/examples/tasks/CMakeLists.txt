# Builds on its own too: cmake -S . -B /tmp/examples -DCMAKE_PREFIX_PATH=<install or build tree>
cmake_minimum_required(VERSION 3.16)
if(NOT TARGET MGL::mgl)
  project(MglExamples LANGUAGES CXX)
  find_package(MGL REQUIRED)
endif()

set(examples saxpy histogram heat torus cg classic words many)
find_package(CLBlast QUIET)
if(CLBlast_FOUND)
  list(APPEND examples cholesky)
endif()

foreach(name ${examples})
  add_executable(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE MGL::mgl)
  set_target_properties(example-${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/examples)
endforeach()
if(CLBlast_FOUND)
  target_link_libraries(example-cholesky PRIVATE clblast)
endif()

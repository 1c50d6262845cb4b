# This folder is also a project of its own: cmake -B build -DCMAKE_PREFIX_PATH=<where MGL is>
if(NOT TARGET MGL::mgl)
  cmake_minimum_required(VERSION 3.25)
  project(DirectiveExamples LANGUAGES CXX)
  find_package(MGL REQUIRED)
endif()

foreach(name figure2 polybench stencil task_graph)
  add_executable(directives-${name})
  mgl_add_sources(directives-${name} ${name}.cpp)
  set_target_properties(directives-${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/examples
    UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF) # tools that read C++ cannot read kernels
endforeach()

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# All that works with a summary, or with SPIR-V. It needs no compiler.
add_library(kernel-analysis STATIC
  ranges/arithmetic.cpp ranges/conditions.cpp ranges/cover.cpp ranges/domain.cpp ranges/footprint.cpp
  ranges/interpreter.cpp spirv/self_contained.cpp split/boxes.cpp split/split.cpp
  summary/build.cpp summary/client.cpp summary/encoding.cpp summary/summary.cpp)
target_link_libraries(kernel-analysis
  PUBLIC dataflow vcl-file-cache
  PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_target_properties(kernel-analysis PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(summary/encoding.cpp PROPERTIES COMPILE_OPTIONS -O1)

if(NOT VCL_BUILD_TRANSLATOR)
  return()
endif()

add_executable(vcl-analyser
  analyser/accesses.cpp analyser/bounds_checks.cpp analyser/built_in.cpp analyser/calls.cpp
  analyser/compile.cpp analyser/compiler.cpp analyser/control.cpp analyser/main.cpp
  analyser/preprocess.cpp analyser/rewrite.cpp analyser/summarise.cpp analyser/values.cpp)
target_link_libraries(vcl-analyser PRIVATE kernel-analysis vcl-clang)
target_compile_definitions(vcl-analyser PRIVATE VCL_CLANG_RESOURCES="${llvm_libraries}/clang/19")
# It spends its time in Clang's library, and this code compiles twice as fast so.
target_compile_options(vcl-analyser PRIVATE -O0)
set_target_properties(vcl-analyser PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 INSTALL_RPATH_USE_LINK_PATH ON
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/vcl)
install(TARGETS vcl-analyser DESTINATION ${CMAKE_INSTALL_LIBDIR}/vcl COMPONENT analyser)

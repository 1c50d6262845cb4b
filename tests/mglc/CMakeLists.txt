vcl_add_test(mglc-tests
  SOURCES support.cpp diagnostics_test.cpp driver_test.cpp examples_test.cpp loops_test.cpp
          programs_test.cpp
  LIBRARIES vcl-test-support)
target_compile_definitions(mglc-tests PRIVATE CMAKE_COMMAND="${CMAKE_COMMAND}")
add_dependencies(mglc-tests
  mglc directives-figure2 directives-polybench directives-stencil directives-task_graph
  paced-icd shoc-stencil2d vcl-analyser vcld vcl-icd)

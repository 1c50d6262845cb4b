find_package(OpenCL REQUIRED)

vcl_add_test(mgl-tests
  SOURCES support.cpp random_graph.cpp cluster_test.cpp debugging_test.cpp examples_test.cpp
          gpu_test.cpp host_task_test.cpp kernel_task_test.cpp paper_test.cpp plan_race_test.cpp
          planner_test.cpp scatter_test.cpp
  LIBRARIES MGL::mgl mgl-plan paced-device vcl-extension vcl-test-support)
set_target_properties(mgl-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(mgl-tests PRIVATE
  CMAKE_COMMAND="${CMAKE_COMMAND}" CXX_COMPILER="${CMAKE_CXX_COMPILER}"
  CXX_FLAGS="$<$<BOOL:${VCL_SANITIZER}>:-fsanitize=${VCL_SANITIZER}>")
add_dependencies(mgl-tests example-saxpy example-histogram example-heat example-classic)

vcl_add_test(mgl-change-tests
  SOURCES support.cpp random_graph.cpp changing_cluster.cpp changing_test.cpp recovery_test.cpp
          repetition_test.cpp
  LIBRARIES MGL::mgl paced-device vcl-test-support)
set_target_properties(mgl-change-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(mgl-change-tests vcl vcld vcl-icd)

vcl_add_test(mgl-analysis-tests
  SOURCES support.cpp inferred_test.cpp mistakes_test.cpp solvers_test.cpp views_test.cpp
  LIBRARIES MGL::mgl OpenCL::OpenCL vcl-test-support)
set_target_properties(mgl-analysis-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(mgl-analysis-tests vcld vcl-icd example-cg example-torus)

# tests/bench/tasks.py runs it.
add_executable(bench-tasks bench_tasks.cpp)
target_link_libraries(bench-tasks PRIVATE MGL::mgl OpenCL::OpenCL)
set_target_properties(bench-tasks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_subdirectory(sched)

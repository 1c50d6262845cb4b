vcl_add_test(mgl-sched-tests
  SOURCES ../support.cpp simulation.cpp dispatcher_test.cpp policies_test.cpp speeds_file_test.cpp
          unequal_test.cpp
  LIBRARIES MGL::mgl mgl-plan paced-device vcl-test-support)
set_target_properties(mgl-sched-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# tests/bench/scheduling.py runs it.
add_executable(bench-scheduling bench_scheduling.cpp)
target_link_libraries(bench-scheduling PRIVATE MGL::mgl)
set_target_properties(bench-scheduling PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# The program that tests run when they need another process, or its stderr.
add_executable(icd-client client.cpp)
target_link_libraries(icd-client PRIVATE vcl-test-support vcl-extension)
target_compile_options(icd-client PRIVATE -O0)
set_target_properties(icd-client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

vcl_add_test(icd
  SOURCES bad_node_test.cpp binary_test.cpp data_test.cpp event_test.cpp
          fault_test.cpp forwarding_test.cpp library_test.cpp lifetime_test.cpp
          policy_test.cpp round_trip_test.cpp ${PROJECT_SOURCE_DIR}/vcl-icd/objects/binary.cpp
          ${PROJECT_SOURCE_DIR}/vcl-icd/objects/extensions.cpp
          ${PROJECT_SOURCE_DIR}/vcl-icd/objects/forwarding.cpp
  LIBRARIES vcl-test-support vcl-extension paced-device)
set_target_properties(icd PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(icd icd-client vcld vcl-icd)

# On its own, so that the sanitizers need to build little else.
vcl_add_test(icd-model SOURCES chaos_test.cpp model_test.cpp
  LIBRARIES vcl-test-support vcl-extension paced-device)
add_dependencies(icd-model vcld vcl-icd)

vcl_add_test(icd-extras
  SOURCES build_cache_test.cpp bulk_test.cpp command_buffer_test.cpp needless_trip_test.cpp
          sequence_test.cpp subflow_test.cpp trace_test.cpp
  LIBRARIES vcl-test-support vcl-extension paced-device)
add_dependencies(icd-extras icd-client example-sequence vcl vcld vcl-icd)

vcl_add_test(icd-groups SOURCES sequence_group_test.cpp
  LIBRARIES vcl-test-support vcl-extension paced-device)
add_dependencies(icd-groups icd-client vcld vcl-icd)

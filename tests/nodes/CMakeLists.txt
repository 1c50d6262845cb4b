# The programs that share a device in the tests and in `./dev bench shares`.
add_executable(nodes-client client.cpp)
target_link_libraries(nodes-client PRIVATE vcl-test-support)
target_compile_options(nodes-client PRIVATE -O0)
set_target_properties(nodes-client PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

vcl_add_test(turns
  SOURCES turns_test.cpp ${PROJECT_SOURCE_DIR}/vcl-daemon/node/arbiter.cpp
          ${PROJECT_SOURCE_DIR}/vcl-daemon/worker/turn.cpp
  LIBRARIES vcl-config)

find_package(nlohmann_json REQUIRED)
vcl_add_test(nodes
  SOURCES doctor_test.cpp metrics_test.cpp sharing_test.cpp state_test.cpp status_test.cpp
  LIBRARIES vcl-test-support vcl-wire paced-device nlohmann_json::nlohmann_json)
set_target_properties(nodes PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(nodes icd-client nodes-client vcl vcld vcl-icd)

vcl_add_test(worker-threads
  SOURCES threads_test.cpp LIBRARIES vcl-test-support vcl-extension paced-device)
add_dependencies(worker-threads vcld vcl-icd)

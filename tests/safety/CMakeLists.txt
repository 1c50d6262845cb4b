find_package(OpenSSL 3.0 REQUIRED)

add_executable(safety-client client.cpp)
target_link_libraries(safety-client PRIVATE vcl-test-support)
target_compile_options(safety-client PRIVATE -O0)
set_target_properties(safety-client PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

vcl_add_test(safety
  SOURCES confinement_test.cpp endurance_test.cpp intruder_test.cpp keys_test.cpp limits_test.cpp
          network.cpp network_test.cpp raw_session.cpp session_test.cpp users_test.cpp
  LIBRARIES paced-device vcl-test-support OpenSSL::SSL
  TIMEOUT 1200) # for ./dev endure
set_target_properties(safety PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(safety safety-client icd-client vcl vcld vcl-icd)

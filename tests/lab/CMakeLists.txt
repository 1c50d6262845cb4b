# Stands in for NVIDIA's management library, in a folder of its own for LD_LIBRARY_PATH.
add_library(fake-nvml SHARED fake_nvml.cpp)
set_target_properties(fake-nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 CXX_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake-nvml)

find_package(nlohmann_json REQUIRED)
vcl_add_test(lab
  SOURCES devices_test.cpp files_test.cpp limits_test.cpp orders_test.cpp upgrade_test.cpp
          usage_test.cpp
  LIBRARIES vcl-test-support vcld-records vcl-inspect vcl-wire paced-device
            nlohmann_json::nlohmann_json)
set_target_properties(lab PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(lab fake-nvml icd-client nodes-client safety-client vcl vcld vcl-icd)

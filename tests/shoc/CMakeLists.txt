find_package(nlohmann_json REQUIRED)

vcl_add_test(shoc-tests SOURCES cluster_test.cpp command_line_test.cpp kernels_test.cpp ports.cpp
                     recovery_test.cpp
             LIBRARIES nlohmann_json::nlohmann_json paced-device vcl-test-support)
add_dependencies(shoc-tests shoc-fft shoc-stencil2d vcl-icd vcld)

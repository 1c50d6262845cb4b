find_package(PNG REQUIRED)

vcl_add_test(programs-tests SOURCES png_test.cpp programs_test.cpp table_test.cpp
             LIBRARIES app-formats app-kmeans PNG::PNG paced-device vcl-test-support)
add_dependencies(programs-tests mgl-kmeans mgl-sobel mgl-sweep vcl-icd vcld)

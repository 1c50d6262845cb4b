vcl_add_test(merge
  SOURCES analyser_test.cpp boxes_test.cpp choice_test.cpp device_test.cpp footprint_test.cpp
          memory_test.cpp random_kernel.cpp random_kernels_test.cpp shares_test.cpp split_test.cpp
          support.cpp ${PROJECT_SOURCE_DIR}/vcl-icd/merge/shares.cpp
  LIBRARIES kernel-analysis vcl-test-support paced-device)
set_target_properties(merge PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(merge vcl vcl-analyser vcld vcl-icd)

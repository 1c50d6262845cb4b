# Shared virtual memory and unified shared memory. Their model is in ../icd, for the sanitizers.
vcl_add_test(pointers SOURCES placement_test.cpp svm_test.cpp usm_test.cpp
  LIBRARIES vcl-test-support vcl-extension paced-device)
add_dependencies(pointers vcld vcl-icd)

vcl_add_test(patterns-tests SOURCES ../mgl/support.cpp map_reduce_test.cpp sweep_test.cpp
             LIBRARIES MGL::mgl paced-device vcl-test-support)
set_target_properties(patterns-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(patterns-tests vcl-icd vcld)

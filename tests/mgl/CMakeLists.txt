vcl_add_test(mgl-tests
  SOURCES support.cpp random_graph.cpp scatter_test.cpp
  LIBRARIES MGL::mgl mgl-plan vcl-test-support)
set_target_properties(mgl-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

vcl_add_test(dataflow-tests
  SOURCES box_test.cpp journal_test.cpp model_test.cpp planner_test.cpp region_test.cpp
  LIBRARIES dataflow)
set_target_properties(dataflow-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

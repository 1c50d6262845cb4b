vcl_add_test(config-tests
  SOURCES endpoint_test.cpp key_test.cpp log_test.cpp node_list_test.cpp settings_test.cpp
  LIBRARIES vcl-config vcl-test-support)

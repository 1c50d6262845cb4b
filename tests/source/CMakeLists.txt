vcl_add_test(source-tests SOURCES bundle_test.cpp driver_test.cpp options_test.cpp
             LIBRARIES vcl-source vcl-test-support)

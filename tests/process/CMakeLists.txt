vcl_add_test(process-tests SOURCES child_test.cpp LIBRARIES vcl-common vcl-wire)

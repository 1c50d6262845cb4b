add_test(NAME formats.version1
         COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/formats_test.py ${PROJECT_BINARY_DIR})
set_tests_properties(formats.version1 PROPERTIES TIMEOUT 300)

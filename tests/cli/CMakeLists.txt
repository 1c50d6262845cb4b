vcl_add_test(cli-tests SOURCES command_line_test.cpp programs_test.cpp run_test.cpp
             LIBRARIES paced-device vcl-test-support)
add_dependencies(cli-tests vcl vcld vcl-icd example-primes guest)

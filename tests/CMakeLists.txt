find_package(GTest REQUIRED)
include(GoogleTest)

# vcl_add_test(NAME SOURCES... [LIBRARIES...]): a GoogleTest program, in build/tests/bin. Each of
# its cases runs in a process of its own, under a deadline.
function(vcl_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  target_compile_options(${name} PRIVATE -O0) # tests count; they compile three times faster so
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_PREFIX ${name}.
                       PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(support)
add_subdirectory(config)
add_subdirectory(source)
add_subdirectory(wire)
add_subdirectory(support/paced)
add_subdirectory(bench)
add_subdirectory(mgl)
add_subdirectory(shoc)
add_subdirectory(conformance)
add_subdirectory(cli)
add_subdirectory(icd)
add_subdirectory(launch)
add_subdirectory(safety)
add_subdirectory(fuzz)
if(VCL_BUILD_TRANSLATOR)
  add_subdirectory(mglc)
endif()

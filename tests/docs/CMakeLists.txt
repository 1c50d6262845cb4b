# The manual's examples. docs/development.md has the rules.
vcl_add_test(docs-tests SOURCES ../mgl/support.cpp snippets_test.cpp
             LIBRARIES MGL::mgl paced-device vcl-test-support)

add_executable(docs-directives)
mgl_add_sources(docs-directives directives.cpp)
set_target_properties(docs-directives PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_compile_options(docs-directives PRIVATE -O0)
add_dependencies(docs-tests docs-directives example-many example-words)

foreach(case Checks Code Commands)
  add_test(NAME docs.${case} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/examples_test.py ${case})
  set_tests_properties(docs.${case} PROPERTIES ENVIRONMENT VCL_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 300)
endforeach()

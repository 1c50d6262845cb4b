find_package(OpenCL REQUIRED)

add_executable(example-sequence sequence.cpp)
target_link_libraries(example-sequence PRIVATE vcl-extension OpenCL::OpenCL)
set_target_properties(example-sequence PROPERTIES
  OUTPUT_NAME sequence RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

find_package(OpenCL REQUIRED)

add_executable(example-nbody nbody.cpp)
target_link_libraries(example-nbody PRIVATE OpenCL::OpenCL)
set_target_properties(example-nbody PROPERTIES
  OUTPUT_NAME nbody RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

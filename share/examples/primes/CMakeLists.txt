find_package(OpenCL REQUIRED)

add_executable(example-primes primes.cpp)
target_link_libraries(example-primes PRIVATE vcl-extension OpenCL::OpenCL)
set_target_properties(example-primes PROPERTIES
  OUTPUT_NAME primes RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

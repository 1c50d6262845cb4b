find_package(OpenCL REQUIRED)
find_library(VCL_OCLGRIND_ICD oclgrind-rt-icd PATH_SUFFIXES oclgrind REQUIRED)

add_library(vcl-test-support STATIC
  cluster.cpp include_cases.cpp link.cpp opencl.cpp paths.cpp process.cpp
  scratch.cpp socket.cpp wait.cpp)
target_link_libraries(vcl-test-support
  PUBLIC vcl-wire vcl-extension OpenCL::OpenCL Threads::Threads PRIVATE GTest::gtest)
target_compile_definitions(vcl-test-support PUBLIC
  CL_USE_DEPRECATED_OPENCL_1_0_APIS CL_USE_DEPRECATED_OPENCL_1_1_APIS
  CL_USE_DEPRECATED_OPENCL_1_2_APIS CL_USE_DEPRECATED_OPENCL_2_2_APIS)
target_compile_options(vcl-test-support PRIVATE -O1)
set_target_properties(vcl-test-support PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# Only this small file depends on where the checkout is, so ccache can share the others.
set_property(SOURCE paths.cpp PROPERTY COMPILE_DEFINITIONS
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${PROJECT_BINARY_DIR}"
  OCLGRIND_ICD="${VCL_OCLGRIND_ICD}")

vcl_add_test(support-tests SOURCES link_test.cpp process_test.cpp LIBRARIES vcl-test-support)

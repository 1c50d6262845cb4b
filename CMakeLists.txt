cmake_minimum_required(VERSION 3.25)
project(VCL VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "An OpenCL platform that spans a cluster, and a task library above it")

option(VCL_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(VCL_BUILD_TRANSLATOR "Build mglc, which needs LLVM and Clang 19" ON)
option(VCL_WERROR "Treat compiler warnings as errors" OFF)
set(VCL_SANITIZER "" CACHE STRING "Argument of -fsanitize=, or empty for none")

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
find_package(Threads REQUIRED)

# The public extension header: all that code outside VCL may use of it.
add_library(vcl-extension INTERFACE)
target_include_directories(vcl-extension INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/vcl-icd/include>)

add_subdirectory(vcl-wire)
add_subdirectory(vcl-daemon)
add_subdirectory(vcl-icd)
add_subdirectory(vcl-cli)
add_subdirectory(mgl)
add_subdirectory(mgl-programs)
add_subdirectory(shoc-ports)
add_subdirectory(share/examples/primes)
add_subdirectory(share/examples/tasks)
if(VCL_BUILD_TRANSLATOR)
  add_subdirectory(pragma-translator)
  add_subdirectory(share/examples/directives)
endif()

if(VCL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

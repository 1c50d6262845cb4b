cmake_minimum_required(VERSION 3.25)
project(VCL VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "An OpenCL platform that spans a cluster, and a task library above it")

# As part of another project, as through FetchContent, only the task library is built by default.
option(VCL_BUILD_PLATFORM "Build the OpenCL driver, vcld and vcl" ${PROJECT_IS_TOP_LEVEL})
option(VCL_BUILD_PROGRAMS "Build the programs and examples that use MGL" ${PROJECT_IS_TOP_LEVEL})
option(VCL_BUILD_TRANSLATOR "Build mglc, which needs LLVM and Clang 19" ${PROJECT_IS_TOP_LEVEL})
option(VCL_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(VCL_WERROR "Treat compiler warnings as errors" OFF)
set(VCL_SANITIZER "" CACHE STRING "Argument of -fsanitize=, or empty for none")

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Programs.cmake)
find_package(Threads REQUIRED)

# The public extension header: all that code outside VCL may use of it.
add_library(vcl-extension INTERFACE)
target_include_directories(vcl-extension INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/vcl-icd/include>)

if(VCL_BUILD_PLATFORM)
  add_subdirectory(vcl-wire)
  add_subdirectory(vcl-daemon)
  add_subdirectory(vcl-icd)
  add_subdirectory(vcl-cli)
endif()
add_subdirectory(mgl)
if(VCL_BUILD_TRANSLATOR)
  add_subdirectory(pragma-translator)
endif()
if(VCL_BUILD_PROGRAMS)
  add_subdirectory(mgl-programs)
  add_subdirectory(shoc-ports)
  add_subdirectory(share/examples/primes)
  add_subdirectory(share/examples/tasks)
  if(VCL_BUILD_TRANSLATOR)
    add_subdirectory(share/examples/directives)
  endif()
endif()

include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL AND VCL_BUILD_PLATFORM AND TARGET manuals)
  include(cmake/Packages.cmake)
endif()

if(VCL_BUILD_TESTS)
  if(NOT VCL_BUILD_PLATFORM OR NOT VCL_BUILD_PROGRAMS)
    message(FATAL_ERROR "The tests need the platform and the programs: add -DVCL_BUILD_TESTS=OFF.")
  endif()
  enable_testing()
  add_subdirectory(tests)
endif()

# How every target of the project is compiled, and where it lands.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Within another project nobody edits this code, and it compiles much faster so.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(CMAKE_UNITY_BUILD ON)
endif()

# With a base folder, checkouts in different places share one cache.
find_program(VCL_CCACHE ccache)
if(VCL_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${VCL_CCACHE})
endif()

# Private headers are named from the root, as in "vcl-wire/config/settings.hpp".
include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(CL_TARGET_OPENCL_VERSION=300)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual
                    -Wno-missing-field-initializers $<$<BOOL:${VCL_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # GCC 12 raises it falsely on std::string's operator+
endif()

if(VCL_SANITIZER)
  add_compile_options(-fsanitize=${VCL_SANITIZER} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VCL_SANITIZER})
endif()
# A loaded library's thread-local variables lie on the heap, and glibc frees them once the kernel has
# said that their thread is gone. The sanitizer cannot see that, and would report a race.
if(VCL_SANITIZER STREQUAL "thread")
  add_compile_options(-ftls-model=initial-exec)
endif()

# What VCL, MGL and mglc all use. MGL and mglc need it even when the platform is not built.
find_package(fmt REQUIRED)
find_path(VCL_OPENCL_HEADERS CL/cl.h REQUIRED)

# Writes MACRO(name) for each match of `pattern` in `text`, whose first group is the name.
function(vcl_list_names file macro pattern text)
  string(REGEX MATCHALL "${pattern}" names "${text}")
  list(TRANSFORM names REPLACE "${pattern}" "${macro}(\\1)\n")
  list(JOIN names "" content)
  file(CONFIGURE OUTPUT generated/${file} CONTENT "${content}")
endfunction()
file(READ ${VCL_OPENCL_HEADERS}/CL/cl.h header)
string(REGEX MATCH "define CL_SUCCESS.*define CL_FALSE" statuses "${header}")
vcl_list_names(opencl_statuses.inc VCL_STATUS "define (CL_[A-Z_]+) +-?[0-9]" "${statuses}")
vcl_list_names(opencl_calls.inc VCL_CALL "\n(cl[A-Z][A-Za-z0-9]*) *\\(" "${header}")

add_library(vcl-common STATIC
  build_options.cpp descriptor.cpp files.cpp opencl.cpp printable.cpp text.cpp
  process/child.cpp process/foreground.cpp)
target_include_directories(vcl-common SYSTEM PUBLIC
  ${VCL_OPENCL_HEADERS} ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(vcl-common PRIVATE fmt::fmt-header-only)
set_target_properties(vcl-common PROPERTIES UNITY_BUILD_BATCH_SIZE 4)

# Apart from the rest, since mglc does not need xxHash.
add_library(vcl-file-cache STATIC EXCLUDE_FROM_ALL file_cache.cpp)
target_link_libraries(vcl-file-cache PUBLIC vcl-common PRIVATE fmt::fmt-header-only)

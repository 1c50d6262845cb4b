# A program for each parser under the preset `fuzz`; see run.sh. Elsewhere they are only listed, so
# that the linter reads them.
add_library(fuzz-entry OBJECT EXCLUDE_FROM_ALL entry.cpp)
add_custom_target(fuzzers)
function(vcl_add_fuzzer name library)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz-${name} PRIVATE fuzz-entry ${library})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz-${name} PROPERTIES
                        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
  add_dependencies(fuzzers fuzz-${name})
endfunction()

vcl_add_fuzzer(binary vcl-wire)
vcl_add_fuzzer(frames vcl-wire)
vcl_add_fuzzer(handshake vcl-wire)
vcl_add_fuzzer(includes vcl-source)
vcl_add_fuzzer(node_lists vcl-config)
vcl_add_fuzzer(requests vcl-wire)
vcl_add_fuzzer(sequences vcl-wire)
vcl_add_fuzzer(settings vcl-config)
target_sources(fuzz-binary PRIVATE ${PROJECT_SOURCE_DIR}/vcl-icd/objects/binary.cpp)

if(CMAKE_CXX_FLAGS MATCHES fuzzer)
  # No fuzzer opens a socket, and Asio takes longer to compile than all the rest.
  get_target_property(wire_sources vcl-wire SOURCES)
  list(TRANSFORM wire_sources PREPEND ${PROJECT_SOURCE_DIR}/vcl-wire/)
  foreach(source ${wire_sources})
    get_source_file_property(group ${source} TARGET_DIRECTORY vcl-wire UNITY_GROUP)
    if(group STREQUAL asio)
      set_source_files_properties(${source} TARGET_DIRECTORY vcl-wire PROPERTIES HEADER_FILE_ONLY ON)
    endif()
  endforeach()
endif()

# What works on a node's own driver works through VCL: real programs' habits, and GPUs' drivers.

# A driver that brings its own C++ runtime, which has a symbol that the system's lacks.
set(newer_folder ${PROJECT_BINARY_DIR}/tests/lib/newer)
add_library(newer-runtime SHARED newer_runtime.cpp)
add_library(newer-driver MODULE newer_driver.cpp)
target_link_libraries(newer-driver PRIVATE newer-runtime)
set_target_properties(newer-runtime PROPERTIES OUTPUT_NAME stdc++ SOVERSION 6)
foreach(target newer-runtime newer-driver)
  target_link_options(${target} PRIVATE -nodefaultlibs -fno-sanitize=all)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${newer_folder})
endforeach()

vcl_add_test(parity
  SOURCES devices_test.cpp drivers_test.cpp host_memory_test.cpp platform_test.cpp
          read_only_test.cpp transfer_test.cpp
  LIBRARIES vcl-test-support paced-device)
add_dependencies(parity icd-client newer-driver vcl vcld vcl-icd)

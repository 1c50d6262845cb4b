# Programs that the tests of a guest's manners run. The second must not link the loader.
add_executable(guest guest.cpp)
target_link_libraries(guest PRIVATE vcl-test-support)
add_executable(guest-dlopen guest_dlopen.cpp)
target_link_libraries(guest-dlopen PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_compile_options(guest PRIVATE -O0)
set_target_properties(guest guest-dlopen PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

vcl_add_test(conformance
  SOURCES absent_test.cpp buffer_test.cpp call.cpp callback_test.cpp device_test.cpp
          error_calls_memory.cpp error_calls_platform.cpp error_calls_pointers.cpp
          error_calls_program.cpp error_test.cpp fixture.cpp guest_test.cpp image_test.cpp
          include_test.cpp kernel_test.cpp program_test.cpp
  LIBRARIES vcl-test-support paced-device)
set_target_properties(conformance PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(conformance guest guest-dlopen vcld vcl-icd)

# The programs that run.py starts.
find_package(benchmark REQUIRED)
find_package(OpenCL REQUIRED)

add_executable(bench-calls calls.cpp)
target_link_libraries(bench-calls PRIVATE benchmark::benchmark OpenCL::OpenCL)
add_executable(bench-planning planning.cpp)
target_link_libraries(bench-planning PRIVATE OpenCL::OpenCL)
target_compile_options(bench-planning PRIVATE -O1)
add_executable(bench-tcp bare_tcp.cpp)
add_executable(bench-link shaped_link.cpp)
target_link_libraries(bench-link PRIVATE vcl-test-support)
add_executable(bench-one-device one_device.cpp)
target_link_libraries(bench-one-device PRIVATE vcl-test-support)
target_compile_options(bench-one-device PRIVATE -O1)
add_executable(bench-in-place in_place.cpp)
target_link_libraries(bench-in-place PRIVATE vcl-test-support)
add_executable(bench-pointers pointers.cpp)
target_link_libraries(bench-pointers PRIVATE vcl-test-support)
target_compile_options(bench-pointers PRIVATE -O1)
add_executable(bench-kmeans kmeans.cpp)
target_link_libraries(bench-kmeans PRIVATE app-kmeans)
set_target_properties(
  bench-calls bench-in-place bench-kmeans bench-link bench-one-device bench-planning bench-pointers
  bench-tcp PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_test(NAME bench.report COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/report_test.py)

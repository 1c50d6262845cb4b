add_library(paced-icd MODULE alarm.cpp commands.cpp contexts.cpp devices.cpp driver.cpp kernels.cpp
                             launches.cpp memory.cpp settings.cpp svm.cpp timetable.cpp transfers.cpp)
target_compile_definitions(paced-icd PRIVATE CL_USE_DEPRECATED_OPENCL_1_1_APIS)
target_link_libraries(paced-icd PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(paced-icd PRIVATE LINKER:-z,nodelete)
set_target_properties(paced-icd PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

# A folder of its own, since the Khronos loader takes nothing else for OCL_ICD_VENDORS.
set(vendors ${PROJECT_BINARY_DIR}/tests/paced-vendors)
file(GENERATE OUTPUT ${vendors}/paced.icd CONTENT "$<TARGET_FILE:paced-icd>\n")

# Link this to have the driver built, and its path in the macro PACED_DRIVER.
add_library(paced-device INTERFACE)
target_compile_definitions(paced-device INTERFACE PACED_DRIVER="$<TARGET_FILE:paced-icd>")
add_dependencies(paced-device paced-icd)

vcl_add_test(paced-tests SOURCES gpu_test.cpp paced_test.cpp timetable.cpp LIBRARIES paced-device vcl-test-support)

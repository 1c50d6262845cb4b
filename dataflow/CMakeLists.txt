find_package(Boost 1.74 REQUIRED)

add_library(dataflow STATIC
  address_hazards.cpp checkpoint.cpp directory.cpp eviction.cpp gaps.cpp hazards.cpp journal.cpp
  layout.cpp lineage.cpp planner.cpp transfers.cpp)
target_link_libraries(dataflow PUBLIC Boost::headers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC raises it falsely when a Boost small_vector is moved.
  target_compile_options(dataflow PUBLIC -Wno-stringop-overread)
endif()
set_target_properties(dataflow PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

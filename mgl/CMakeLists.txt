
find_package(fmt REQUIRED)
find_package(OpenCL REQUIRED)



# The part that decides and touches no device. Tests link it on its own.
add_library(mgl-plan STATIC
  core/device_filter.cpp core/failure.cpp core/kernel_source.cpp core/partition.cpp 
  core/storage.cpp core/tile_grid.cpp core/tiles.cpp core/work.cpp core/joining.cpp core/loop.cpp
  plan/planner.cpp plan/tasks.cpp plan/timeline.cpp recovery/record.cpp recovery/rehearsal.cpp
  sched/balancer.cpp sched/curve.cpp sched/dispatcher.cpp sched/division.cpp sched/estimates.cpp
  sched/feeding.cpp sched/links.cpp sched/placement.cpp sched/ranking.cpp sched/recut.cpp
  sched/scaling.cpp sched/speeds.cpp sched/speeds_file.cpp sched/spread.cpp
  sched/locality.cpp)
target_include_directories(mgl-plan PUBLIC include)
target_link_libraries(mgl-plan PUBLIC dataflow fmt::fmt)

add_library(mgl SHARED
  api/buffer.cpp api/context.cpp api/handlers.cpp api/task.cpp
  runtime/enqueue.cpp runtime/errands.cpp runtime/options.cpp runtime/reports.cpp
  runtime/resolve.cpp runtime/runtime.cpp runtime/scheduler.cpp
  backend/host_backend.cpp backend/host_call.cpp backend/input_check.cpp
  backend/opencl/admission.cpp backend/opencl/cl.cpp backend/opencl/commands.cpp
  backend/opencl/opencl_backend.cpp backend/opencl/platform.cpp backend/opencl/programs.cpp
  backend/opencl/signature.cpp backend/opencl/lanes.cpp backend/opencl/lane_ends.cpp
  backend/opencl/sequences.cpp backend/opencl/roster.cpp backend/opencl/scout.cpp
  backend/opencl/node_commands.cpp backend/opencl/device_memory.cpp
  backend/opencl/checkpoints.cpp backend/opencl/recovery.cpp backend/opencl/replay.cpp
  backend/trace.cpp runtime/repeats.cpp)
add_library(MGL::mgl ALIAS mgl)
target_compile_features(mgl PUBLIC cxx_std_20)
target_include_directories(mgl PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(mgl PRIVATE mgl-plan vcl-extension OpenCL::OpenCL Threads::Threads)
# Its threads and its drivers' callbacks may outlive a dlclose.
target_link_options(mgl PRIVATE LINKER:-z,nodelete)
target_link_options(mgl PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(mgl PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(mgl PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(mgl mgl-plan PROPERTIES UNITY_BUILD_BATCH_SIZE 12)
add_subdirectory(directives)
add_subdirectory(patterns)

# The package lies in the build tree where it lies in an install, so either can be a prefix.
include(CMakePackageConfigHelpers)
set(MGL_PACKAGE_DIR ${CMAKE_INSTALL_LIBDIR}/cmake/MGL)
set(MGL_BUILD_PACKAGE_DIR ${PROJECT_BINARY_DIR}/lib/cmake/MGL)
configure_file(MGLConfig.cmake ${MGL_BUILD_PACKAGE_DIR}/MGLConfig.cmake COPYONLY)
write_basic_package_version_file(${MGL_BUILD_PACKAGE_DIR}/MGLConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
export(TARGETS mgl NAMESPACE MGL:: FILE ${MGL_BUILD_PACKAGE_DIR}/MGLTargets.cmake)

install(TARGETS mgl EXPORT MGLTargets LIBRARY COMPONENT client NAMELINK_COMPONENT dev)
install(DIRECTORY include/mgl TYPE INCLUDE COMPONENT dev)
install(EXPORT MGLTargets NAMESPACE MGL:: DESTINATION ${MGL_PACKAGE_DIR} COMPONENT dev)
install(FILES MGLConfig.cmake ${MGL_BUILD_PACKAGE_DIR}/MGLConfigVersion.cmake
        DESTINATION ${MGL_PACKAGE_DIR} COMPONENT dev)

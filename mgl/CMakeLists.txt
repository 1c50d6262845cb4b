find_package(fmt REQUIRED)
find_package(OpenCL REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# The part that decides and touches no device. Tests link it on its own.
add_library(mgl-plan STATIC
  core/chaining.cpp core/device_filter.cpp core/failure.cpp core/fingerprints.cpp
  core/kernel_source.cpp core/loop.cpp core/partition.cpp core/repartition.cpp core/storage.cpp
  core/tile_grid.cpp core/tiles.cpp
  analysis/expansion.cpp analysis/kernel_analysis.cpp analysis/reach.cpp analysis/reduction.cpp
  analysis/slabs.cpp analysis/vetting.cpp
  plan/linked_loop.cpp plan/planner.cpp plan/script.cpp plan/tasks.cpp plan/timeline.cpp
  plan/windows.cpp
  sched/balance.cpp sched/balancer.cpp sched/curve.cpp sched/dispatcher.cpp sched/division.cpp
  sched/estimates.cpp sched/homes.cpp sched/links.cpp sched/locality.cpp sched/placement.cpp
  sched/ranking.cpp
  sched/scaling.cpp sched/speeds.cpp sched/speeds_file.cpp sched/starting.cpp)
target_include_directories(mgl-plan PUBLIC include)
target_link_libraries(mgl-plan PUBLIC dataflow kernel-analysis vcl-common fmt::fmt)
target_include_directories(mgl-plan SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

add_library(mgl SHARED
  api/buffer.cpp api/context.cpp api/handlers.cpp api/task.cpp api/views.cpp
  graph/enqueue.cpp graph/inspect.cpp graph/options.cpp graph/repeats.cpp graph/reports.cpp
  graph/resolve.cpp graph/runtime.cpp graph/scheduler.cpp graph/wrapped_memory.cpp
  executors/input_check.cpp executors/trace.cpp
  executors/host/host_call.cpp executors/host/host_executor.cpp
  executors/opencl/discovery.cpp executors/opencl/node_commands.cpp
  executors/opencl/opencl_executor.cpp
  executors/opencl/driver/admission.cpp executors/opencl/driver/deferral.cpp
  executors/opencl/driver/commands.cpp executors/opencl/driver/completions.cpp
  executors/opencl/driver/device_memory.cpp executors/opencl/driver/device_registry.cpp
  executors/opencl/driver/lanes.cpp executors/opencl/driver/launcher.cpp
  executors/opencl/driver/plain_loop.cpp executors/opencl/driver/platform.cpp
  executors/opencl/driver/programs.cpp executors/opencl/driver/sequences.cpp
  executors/opencl/driver/signature.cpp
  executors/opencl/recovery/checkpoints.cpp executors/opencl/recovery/recovery.cpp
  executors/opencl/recovery/replay.cpp executors/opencl/recovery/scratch_buffers.cpp
  executors/opencl/recovery/task_entry.cpp)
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
if(TARGET vcl-analyser)
  add_dependencies(mgl vcl-analyser)
endif()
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

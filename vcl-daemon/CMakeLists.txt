find_package(OpenCL REQUIRED)
find_package(CLI11 REQUIRED)

set(driver_sources
  driver/arena.cpp driver/build.cpp driver/build_cache.cpp driver/device.cpp driver/device_facts.cpp
  driver/discovery.cpp driver/executable.cpp driver/job_gpus.cpp driver/kernel_facts.cpp
  driver/node_memory.cpp driver/pager.cpp driver/pocl_cache.cpp driver/sequence_pauses.cpp
  driver/sequence_run.cpp driver/staging.cpp driver/storage.cpp driver/storage_commands.cpp
  driver/transfer_queue.cpp threads/job_queue.cpp threads/thread_pool.cpp)
set(worker_sources
  worker/actions.cpp worker/graph.cpp worker/peers.cpp worker/questions.cpp
  worker/reporter.cpp worker/session.cpp worker/sharing.cpp worker/turn.cpp)
set(listener_sources
  listener/confinement.cpp listener/landlock.cpp listener/launched.cpp
  listener/listener.cpp listener/worker_pool.cpp listener/worker_process.cpp)
set(node_sources
  node/arbiter.cpp node/client_record.cpp node/inventory.cpp node/metrics.cpp
  node/node_manager.cpp node/node_monitor.cpp node/running_kernels.cpp node/sensors.cpp)

add_executable(vcld main.cpp ${driver_sources} ${worker_sources} ${listener_sources} ${node_sources})
target_link_libraries(vcld PRIVATE vcl-file-cache vcl-wire OpenCL::OpenCL CLI11::CLI11)
# A process loads one libstdc++, and a driver may bring a newer one than the system's.
if(NOT VCL_SANITIZER)
  target_link_options(vcld PRIVATE -static-libstdc++ -static-libgcc)
  set_target_properties(vcld PROPERTIES VCL_STATIC_RUNTIME ON)
endif()
target_compile_definitions(vcld PRIVATE CL_USE_DEPRECATED_OPENCL_1_2_APIS)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS VCL_VERSION="${PROJECT_VERSION}"
                                                COMPILE_OPTIONS -O0)

set_target_properties(vcld PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${driver_sources} PROPERTIES UNITY_GROUP driver)
set_source_files_properties(${listener_sources} PROPERTIES UNITY_GROUP listener)
set_source_files_properties(${worker_sources} PROPERTIES UNITY_GROUP worker)
set_source_files_properties(${node_sources} PROPERTIES UNITY_GROUP node)

vcl_install_program(vcld COMPONENT daemon)

find_package(OpenCL REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

set(driver_sources
  driver/arena.cpp driver/build.cpp driver/build_cache.cpp driver/device.cpp driver/device_facts.cpp
  driver/discovery.cpp driver/executable.cpp driver/job_gpus.cpp driver/kernel_facts.cpp
  driver/node_memory.cpp driver/pager.cpp driver/pocl_cache.cpp driver/sequence_pauses.cpp
  driver/sequence_run.cpp driver/staging.cpp driver/storage.cpp driver/storage_commands.cpp
  driver/transfer_queue.cpp threads/job_queue.cpp threads/thread_pool.cpp)
set(worker_sources
  worker/actions.cpp worker/allowance.cpp worker/graph.cpp worker/peers.cpp worker/questions.cpp
  worker/reporter.cpp worker/session.cpp worker/sharing.cpp worker/turn.cpp)
set(listener_sources
  listener/confinement.cpp listener/landlock.cpp listener/launched.cpp
  listener/listener.cpp listener/sessions.cpp listener/worker_pool.cpp listener/worker_process.cpp)
set(node_sources
  node/arbiter.cpp node/client_record.cpp node/inventory.cpp node/metrics.cpp
  node/node_limits.cpp node/node_manager.cpp node/node_monitor.cpp node/node_status.cpp
  node/nvml.cpp node/running_kernels.cpp node/sensors.cpp)

# What reads files and loads no driver, so that tests and fuzzers can link it.
add_library(vcld-records STATIC
  policy/device_choice.cpp policy/key_limits.cpp
  usage/session_json.cpp usage/usage_files.cpp usage/usage_record.cpp)
target_link_libraries(vcld-records PUBLIC vcl-config PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(vcld-records PRIVATE $<$<CONFIG:Release>:-Os>)

add_executable(vcld main.cpp ${driver_sources} ${worker_sources} ${listener_sources} ${node_sources})
target_link_libraries(vcld PRIVATE vcl-file-cache vcld-records vcl-wire OpenCL::OpenCL CLI11::CLI11)
# A process loads one libstdc++, and a driver may bring a newer one than the system's.
if(NOT VCL_SANITIZER)
  target_link_options(vcld PRIVATE -static-libstdc++ -static-libgcc)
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

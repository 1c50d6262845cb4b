find_package(nlohmann_json REQUIRED)

add_subdirectory(source)

set(session_sources
  session/discovery.cpp session/link.cpp session/node.cpp session/runtime.cpp session/step.cpp)
set(executor_sources
  executor/arena.cpp executor/blocks.cpp executor/executor.cpp executor/fallbacks.cpp
  executor/issuer.cpp executor/mapping_edits.cpp executor/physical_device.cpp
  executor/read_ahead.cpp executor/shared_memory.cpp executor/spans.cpp executor/store.cpp
  executor/suspects.cpp)
set(command_sources
  objects/command.cpp objects/queue.cpp objects/reach.cpp objects/recording.cpp objects/request.cpp
  objects/run_ahead.cpp objects/sequence_group.cpp objects/submission.cpp)
set(object_sources
  objects/analysis.cpp objects/binary.cpp objects/binding.cpp objects/cluster.cpp
  objects/context.cpp objects/device.cpp objects/executable.cpp objects/extensions.cpp
  objects/forwarding.cpp objects/kernel.cpp objects/lease.cpp objects/memory.cpp
  objects/merged_facts.cpp objects/object.cpp objects/platform.cpp objects/program.cpp
  objects/substitutes.cpp objects/virtual_memory.cpp)
set(survival_sources
  survival/backlog.cpp survival/checkpoints.cpp survival/command_journal.cpp
  survival/command_record.cpp survival/protection.cpp survival/replay.cpp)
set(migration_sources
  migration/data_move.cpp migration/narrowing.cpp migration/placement.cpp migration/relocation.cpp
  migration/supervisor.cpp)
set(merge_sources
  merge/calibration.cpp merge/costs.cpp merge/kernel_record.cpp merge/launches.cpp
  merge/merged_context.cpp merge/meters.cpp merge/parts.cpp merge/profile.cpp
  merge/reconciliation.cpp merge/shares.cpp merge/split_search.cpp merge/transfers.cpp
  merge/windows.cpp)
set(setup_api_sources
  api/context.cpp api/device.cpp api/dispatch.cpp api/kernel.cpp api/nodes.cpp
  api/platform.cpp api/program.cpp
  api/sampler.cpp api/unsupported.cpp)
set(command_api_sources
  api/buffer.cpp api/command_buffer.cpp api/copy.cpp api/enqueue.cpp api/event.cpp api/image.cpp
  api/launch.cpp api/map.cpp api/pointers.cpp api/queue.cpp api/sequence.cpp api/svm.cpp
  api/transfer.cpp api/usm.cpp api/variables.cpp)
set(trace_sources api/tracing.cpp trace/summary.cpp trace/timeline.cpp trace/trace.cpp)

add_library(vcl-icd SHARED
  ${session_sources} ${command_sources} ${object_sources} ${setup_api_sources} ${command_api_sources}
  ${executor_sources} ${merge_sources} ${survival_sources} ${migration_sources} ${trace_sources})
target_link_libraries(vcl-icd PRIVATE
  dataflow kernel-analysis vcl-wire vcl-source vcl-extension nlohmann_json::nlohmann_json)
target_compile_definitions(vcl-icd PRIVATE CL_ENABLE_BETA_EXTENSIONS VCL_VERSION="${PROJECT_VERSION}")

# Without -Bsymbolic the dispatch table would bind to the loader's functions of the same names. The
# library has threads, so dlclose must leave it in place.
target_link_options(vcl-icd PRIVATE
  LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(vcl-icd PROPERTIES OUTPUT_NAME vcl SOVERSION 1 UNITY_BUILD_MODE GROUP)
foreach(group session executor command object merge survival migration setup_api command_api trace)
  set_source_files_properties(${${group}_sources} PROPERTIES UNITY_GROUP ${group})
endforeach()

file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/vendors/vcl.icd CONTENT "$<TARGET_FILE:vcl-icd>\n")
install(TARGETS vcl-icd LIBRARY COMPONENT client NAMELINK_COMPONENT dev)
install(FILES include/CL/cl_vcl.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/CL COMPONENT dev)

find_package(nlohmann_json REQUIRED)

add_subdirectory(source)

add_library(vcl-plan STATIC plan/directory.cpp plan/moves.cpp plan/users.cpp)
target_link_libraries(vcl-plan PUBLIC vcl-wire)

set(link_sources link/link.cpp link/node.cpp link/runtime.cpp link/step.cpp)
set(command_sources
  core/command.cpp core/issuer.cpp core/mover.cpp core/planner.cpp core/queue.cpp core/recording.cpp
  core/store.cpp)
set(coherence_sources core/shared_memory.cpp core/spares.cpp core/suspects.cpp)
set(object_sources
  core/binary.cpp core/cluster.cpp core/context.cpp core/device.cpp core/forwarding.cpp core/kernel.cpp
  core/lease.cpp core/memory.cpp core/object.cpp core/platform.cpp core/program.cpp)
set(setup_api_sources
  api/context.cpp api/device.cpp api/dispatch.cpp api/kernel.cpp api/nodes.cpp
  api/platform.cpp api/program.cpp
  api/sampler.cpp api/unsupported.cpp)
set(command_api_sources
  api/buffer.cpp api/command_buffer.cpp api/copy.cpp api/enqueue.cpp api/event.cpp api/image.cpp
  api/launch.cpp api/map.cpp api/queue.cpp api/sequence.cpp api/transfer.cpp)
set(trace_sources api/tracing.cpp trace/summary.cpp trace/timeline.cpp trace/trace.cpp)

add_library(vcl-icd SHARED
  ${link_sources} ${command_sources} ${object_sources} ${setup_api_sources} ${command_api_sources}
  ${coherence_sources} ${trace_sources})
target_link_libraries(vcl-icd PRIVATE vcl-plan vcl-source vcl-extension nlohmann_json::nlohmann_json)
target_compile_definitions(vcl-icd PRIVATE CL_ENABLE_BETA_EXTENSIONS VCL_VERSION="${PROJECT_VERSION}")

# Without -Bsymbolic the dispatch table would bind to the loader's functions of the same names. The
# library has threads, so dlclose must leave it in place.
target_link_options(vcl-icd PRIVATE
  LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(vcl-icd PROPERTIES OUTPUT_NAME vcl SOVERSION 1 UNITY_BUILD_MODE GROUP)
foreach(group link command coherence object setup_api command_api trace)
  set_source_files_properties(${${group}_sources} PROPERTIES UNITY_GROUP ${group})
endforeach()

file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/vendors/vcl.icd CONTENT "$<TARGET_FILE:vcl-icd>\n")
install(TARGETS vcl-icd LIBRARY COMPONENT client NAMELINK_COMPONENT dev)
install(FILES include/CL/cl_vcl.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/CL COMPONENT dev)

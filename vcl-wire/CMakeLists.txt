add_subdirectory(config)

find_package(Boost 1.81 REQUIRED)
find_package(OpenSSL 3.0 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LZ4 REQUIRED IMPORTED_TARGET GLOBAL liblz4)

set(flow_sources
  flow/channel.cpp flow/channel_reading.cpp flow/channel_writing.cpp
  flow/compressor.cpp flow/inbox.cpp flow/mailbox.cpp flow/mailbox_probes.cpp
  flow/outbox.cpp flow/pacer.cpp flow/region.cpp flow/subflow_search.cpp)
add_library(vcl-wire STATIC
  auth/acceptor.cpp auth/dial.cpp auth/dial_nodes.cpp auth/dns_sd.cpp auth/handshake.cpp
  auth/local_socket.cpp
  ${flow_sources} flow/bond.cpp flow/digests.cpp
  io/page_server.cpp io/poller.cpp io/shm.cpp io/tls.cpp io/transport.cpp
  protocol/codec.cpp protocol/quota.cpp protocol/sequence.cpp
  protocol/pixel_size.cpp)
target_link_libraries(vcl-wire
  PUBLIC vcl-config Threads::Threads
  PRIVATE Boost::headers OpenSSL::SSL PkgConfig::LZ4)

# Each heavy library is compiled once, apart from the rest. The bond dials, so it stays out of the
# group that fuzzers link without Asio.
set_target_properties(vcl-wire PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(auth/dial.cpp auth/acceptor.cpp PROPERTIES UNITY_GROUP asio)
set_source_files_properties(${flow_sources} protocol/sequence.cpp PROPERTIES UNITY_GROUP flow)
set_source_files_properties(auth/handshake.cpp io/poller.cpp io/shm.cpp io/tls.cpp io/transport.cpp
                            auth/local_socket.cpp protocol/quota.cpp protocol/pixel_size.cpp
                            PROPERTIES UNITY_GROUP base)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(vcl-wire PRIVATE -Wno-tsan) # Asio's fences, on one thread only here
endif()

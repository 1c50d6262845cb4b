find_package(fmt REQUIRED)
find_package(tomlplusplus REQUIRED)

add_library(vcl-config STATIC
  addresses.cpp codecs.cpp endpoint.cpp files.cpp handover.cpp host_range.cpp key.cpp keyring.cpp
  log.cpp node_list.cpp printable.cpp settings.cpp settings_file.cpp settings_list.cpp text.cpp)
target_link_libraries(vcl-config PUBLIC fmt::fmt PRIVATE tomlplusplus::tomlplusplus)

find_package(fmt REQUIRED)
find_path(VCL_TOML_HEADERS toml++/toml.h REQUIRED)

add_library(vcl-config STATIC
  addresses.cpp codecs.cpp endpoint.cpp handover.cpp host_range.cpp icd_files.cpp key.cpp
  keyring.cpp log.cpp node_list.cpp settings.cpp settings_file.cpp settings_list.cpp)
# Both are used as headers alone, since vcld must load no C++ runtime: see its CMakeLists.txt.
target_link_libraries(vcl-config PUBLIC vcl-common fmt::fmt-header-only)
target_include_directories(vcl-config SYSTEM PRIVATE ${VCL_TOML_HEADERS})

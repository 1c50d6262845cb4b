find_package(CLI11 REQUIRED)

add_executable(vcl
  child.cpp config_command.cpp environment.cpp keygen_command.cpp local_cluster.cpp main.cpp
  run_command.cpp)
target_link_libraries(vcl PRIVATE vcl-config CLI11::CLI11)

file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(vcl PRIVATE
  VCL_CLI_VERSION="${PROJECT_VERSION}" VCL_INSTALLED_LIBRARY_FOLDER="${library_folder}")
target_compile_options(vcl PRIVATE $<$<CONFIG:Release>:-Os>) # nothing here is hot, and CLI11 is big

install(TARGETS vcl)

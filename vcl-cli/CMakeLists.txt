find_package(CLI11 REQUIRED)

# Starting programs and daemons.
add_library(vcl-launch STATIC
  child.cpp environment.cpp launcher.cpp local_cluster.cpp own_files.cpp remote_cluster.cpp
  run_command.cpp slurm_launch.cpp ssh_launch.cpp)
target_link_libraries(vcl-launch PUBLIC vcl-common vcl-wire)
file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(vcl-launch PRIVATE VCL_INSTALLED_LIBRARY_FOLDER="${library_folder}")

# Looking at running nodes.
find_package(nlohmann_json REQUIRED)
add_library(vcl-inspect STATIC
  node_commands.cpp orders.cpp screen.cpp status_json.cpp status_tables.cpp survey.cpp table.cpp
  usage_command.cpp usage/sums.cpp usage/times.cpp
  doctor/device_check.cpp doctor/doctor.cpp doctor/exercises.cpp doctor/icd_check.cpp
  doctor/probe.cpp)
target_link_libraries(vcl-inspect
  PRIVATE vcl-launch vcl-wire vcl-extension nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_definitions(vcl-inspect
  PRIVATE VCL_CLI_VERSION="${PROJECT_VERSION}" CL_USE_DEPRECATED_OPENCL_1_2_APIS)

add_executable(vcl config_command.cpp keygen_command.cpp main.cpp node_options.cpp run_options.cpp)
target_link_libraries(vcl PRIVATE vcl-inspect vcl-launch CLI11::CLI11)
target_compile_definitions(vcl PRIVATE VCL_CLI_VERSION="${PROJECT_VERSION}")

foreach(target vcl-inspect vcl-launch vcl) # nothing here is hot, and CLI11 is big
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
endforeach()

vcl_install_program(vcl COMPONENT client)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

foreach(file common/helpers.cl fft/fft.cl stencil2d/stencil.cl stencil2d/shoc_adapter.cl)
  get_filename_component(stem ${file} NAME_WE)
  file(READ ${file} ${stem}_cl)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
configure_file(sources.hpp.in generated/shoc-ports/sources.hpp @ONLY)

add_library(shoc-common STATIC
  common/files.cpp common/flags.cpp common/harness.cpp common/report.cpp)
target_include_directories(shoc-common PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_options(shoc-common PRIVATE -O1) # nothing here is timed, and JSON is slow to optimise
target_link_libraries(shoc-common PUBLIC app-common
                                  PRIVATE app-command-line nlohmann_json::nlohmann_json)

add_executable(shoc-fft fft/kernels.cpp fft/main.cpp fft/reference.cpp)
target_link_libraries(shoc-fft PRIVATE shoc-common)

add_executable(shoc-stencil2d stencil2d/main.cpp stencil2d/plan.cpp)
target_link_libraries(shoc-stencil2d PRIVATE shoc-common)
# The host reference must round as the kernel does, and is worth vectorising.
target_compile_options(shoc-stencil2d PRIVATE -ffp-contract=off -ftree-vectorize)

vcl_install_program(shoc-fft shoc-stencil2d COMPONENT client USES_MGL)

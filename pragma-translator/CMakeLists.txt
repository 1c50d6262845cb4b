find_package(fmt REQUIRED)

# Only these two targets see Clang's headers. Those take most of the time, so each is one unit.
add_library(mglc-outline OBJECT
  outline/c_types.cpp outline/calls.cpp outline/dependences.cpp outline/expressions.cpp
  outline/kernel.cpp outline/library.cpp outline/memory.cpp outline/nest.cpp outline/objects.cpp
  outline/operands.cpp outline/statements.cpp outline/usage.cpp)
target_link_libraries(mglc-outline PUBLIC vcl-common fmt::fmt PRIVATE vcl-clang)

add_library(mglc-frontend OBJECT
  frontend/bind.cpp frontend/c_writer.cpp frontend/compilation.cpp frontend/conditions.cpp
  frontend/barriers.cpp frontend/device.cpp frontend/loops.cpp frontend/quiet.cpp
  frontend/explain.cpp frontend/expressions.cpp frontend/frontend.cpp frontend/guards.cpp
  frontend/imports.cpp frontend/lift.cpp frontend/pragmas.cpp frontend/reporter.cpp
  frontend/signature.cpp frontend/sources.cpp frontend/stand_in.cpp frontend/survey.cpp
  frontend/tooling.cpp frontend/types.cpp)
target_link_libraries(mglc-frontend PUBLIC vcl-common fmt::fmt PRIVATE vcl-clang)
target_compile_definitions(mglc-frontend
  PRIVATE MGLC_CLANG_DRIVER="${llvm_programs}/clang++"
  PUBLIC MGLC_CLANG_RESOURCES="${llvm_libraries}/clang/19")

add_executable(mglc
  check/arguments.cpp check/data.cpp check/dimensions.cpp check/images.cpp check/plan.cpp
  check/scatter.cpp
  driver/build.cpp driver/command_line.cpp driver/dependencies.cpp driver/main.cpp
  driver/system.cpp driver/toolchain.cpp driver/translate.cpp
  emit/emit.cpp emit/kernel.cpp emit/loop.cpp emit/rewrite.cpp emit/statements.cpp
  syntax/directive.cpp syntax/spelling.cpp)
target_link_libraries(mglc PRIVATE mglc-frontend mglc-outline)
add_dependencies(mglc mgl) # it links its programs with it

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(mglc PRIVATE
  MGLC_VERSION="${PROJECT_VERSION}" MGLC_LLVM_LIBRARIES="${llvm_libraries}"
  MGLC_INSTALLED_HEADERS="${to_headers}" MGLC_INSTALLED_LIBRARIES="${to_libraries}"
  MGLC_SOURCE_HEADERS="${PROJECT_SOURCE_DIR}/mgl/include")

foreach(target mglc-frontend mglc-outline mglc)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  # A translation spends its time in Clang's library, and this code compiles twice as fast so.
  target_compile_options(${target} PRIVATE -O0)
endforeach()
set_target_properties(mglc-frontend mglc-outline PROPERTIES UNITY_BUILD ON)
set_target_properties(mglc PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
vcl_install_program(mglc COMPONENT dev)

# mgl_add_sources joins MGL's package, which lies in the build tree as it does in an install.
function(write_package_file file prefix package_folder program)
  file(RELATIVE_PATH MGLC_FROM_PACKAGE ${prefix}/${package_folder} ${prefix}/${program})
  configure_file(MGLDirectives.cmake.in ${file} @ONLY)
endfunction()
write_package_file(${PROJECT_BINARY_DIR}/lib/cmake/MGL/MGLDirectives.cmake
                   ${PROJECT_BINARY_DIR} lib/cmake/MGL bin/mglc)
write_package_file(${CMAKE_CURRENT_BINARY_DIR}/MGLDirectives.cmake
                   /prefix ${CMAKE_INSTALL_LIBDIR}/cmake/MGL ${CMAKE_INSTALL_BINDIR}/mglc)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/MGLDirectives.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/MGL COMPONENT dev)
include(${PROJECT_BINARY_DIR}/lib/cmake/MGL/MGLDirectives.cmake)

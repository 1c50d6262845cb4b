# vcl-clang: the libraries of Clang and LLVM, for mglc and the kernel analyser. Clang's own CMake
# package needs a C compiler and libraries that nothing here uses, so llvm-config finds them.
find_program(VCL_LLVM_CONFIG llvm-config-19)
if(VCL_LLVM_CONFIG)
  execute_process(COMMAND ${VCL_LLVM_CONFIG} --bindir --includedir --libdir
                  OUTPUT_VARIABLE llvm_folders OUTPUT_STRIP_TRAILING_WHITESPACE)
  string(REPLACE "\n" ";" llvm_folders "${llvm_folders}")
  list(POP_FRONT llvm_folders llvm_programs llvm_headers llvm_libraries)
  find_library(VCL_LLVM_LIBRARY LLVM PATHS ${llvm_libraries} NO_DEFAULT_PATH)
  find_library(VCL_CLANG_LIBRARY clang-cpp PATHS ${llvm_libraries} NO_DEFAULT_PATH)
endif()
if(NOT VCL_LLVM_LIBRARY OR NOT VCL_CLANG_LIBRARY OR NOT EXISTS ${llvm_headers}/clang/AST)
  message(FATAL_ERROR
    "mglc and the kernel analyser need llvm-19-dev, libclang-19-dev and libclang-cpp19-dev. "
    "Install them, or configure with -DVCL_BUILD_TRANSLATOR=OFF.")
endif()

add_library(vcl-clang INTERFACE)
target_include_directories(vcl-clang SYSTEM INTERFACE ${llvm_headers})
target_link_libraries(vcl-clang INTERFACE ${VCL_CLANG_LIBRARY} ${VCL_LLVM_LIBRARY})

# vcl_install_program(TARGET... COMPONENT NAME [USES_MGL]) installs programs, and has Install.cmake
# give each a man page and shell completion. Those that use MGL find it wherever the tree is moved.
function(vcl_install_program)
  cmake_parse_arguments(PARSE_ARGV 0 arg USES_MGL COMPONENT "")
  set(targets ${arg_UNPARSED_ARGUMENTS})
  if(arg_USES_MGL)
    file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(${targets} PROPERTIES INSTALL_RPATH $ORIGIN/${libraries})
  endif()
  install(TARGETS ${targets} COMPONENT ${arg_COMPONENT})
  set_target_properties(${targets} PROPERTIES VCL_COMPONENT ${arg_COMPONENT})
  set_property(GLOBAL APPEND PROPERTY VCL_PROGRAMS ${targets})
endfunction()

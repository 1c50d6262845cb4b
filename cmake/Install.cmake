# What is installed beside the programs and libraries. Nothing names the prefix, so the tree can be
# moved. The components are client, analyser, daemon and dev.

function(vcl_install_pkgconfig name)
  set(folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH to_headers ${folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(share/pkgconfig/${name}.pc.in pkgconfig/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/pkgconfig/${name}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT dev)
endfunction()

# They follow from each program's --help, and so cannot fall behind it.
function(vcl_install_manuals program)
  set(folder ${PROJECT_BINARY_DIR}/manuals/${program})
  add_custom_command(OUTPUT ${folder}/man1/${program}.1
    COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/manuals
            $<TARGET_FILE:${program}> ${folder}
    DEPENDS ${program} ${manual_tool} COMMENT "Writing the manual of ${program}" VERBATIM)
  target_sources(manuals PRIVATE ${folder}/man1/${program}.1)

  get_target_property(component ${program} VCL_COMPONENT)
  install(DIRECTORY ${folder}/man1 TYPE MAN COMPONENT ${component})
  install(FILES ${folder}/bash/${program} COMPONENT ${component}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${folder}/zsh/_${program} COMPONENT ${component}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
  if(program STREQUAL vcl)
    install(DIRECTORY ${folder}/man5 TYPE MAN COMPONENT client)
    install(FILES ${folder}/settings.toml DESTINATION ${CMAKE_INSTALL_DATADIR}/vcl COMPONENT client)
  endif()
endfunction()

vcl_install_pkgconfig(mgl)

if(VCL_BUILD_PLATFORM)
  vcl_install_pkgconfig(vcl)

  # Loaders look in /etc, not in /usr/etc.
  set(vendors ${CMAKE_INSTALL_SYSCONFDIR}/OpenCL/vendors)
  if(CMAKE_INSTALL_PREFIX MATCHES "^/usr/?$")
    set(vendors ${CMAKE_INSTALL_FULL_SYSCONFDIR}/OpenCL/vendors)
  endif()
  install(FILES share/vcl.icd DESTINATION ${vendors} COMPONENT client)

  install(FILES share/systemd/vcld.service DESTINATION lib/systemd/system COMPONENT daemon)
  install(FILES share/systemd/vcld.default DESTINATION ${CMAKE_INSTALL_DATADIR}/vcl COMPONENT daemon)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(documents ${CMAKE_INSTALL_DATADIR}/doc/vcl)
  install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${documents} COMPONENT client)
  install(DIRECTORY docs DESTINATION ${documents} COMPONENT client)
  install(DIRECTORY share/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/vcl COMPONENT dev)

  find_package(Python3 3.9 COMPONENTS Interpreter)
  if(Python3_FOUND AND NOT CMAKE_CROSSCOMPILING)
    file(GLOB manual_tool ${PROJECT_SOURCE_DIR}/tools/manuals/*.py)
    add_custom_target(manuals ALL)
    get_property(programs GLOBAL PROPERTY VCL_PROGRAMS)
    foreach(program ${programs})
      vcl_install_manuals(${program})
    endforeach()
  else()
    message(STATUS "No man pages, completion or sample settings: Python 3 must run the programs")
  endif()
endif()

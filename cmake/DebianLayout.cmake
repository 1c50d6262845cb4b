# CPack runs this on the staged components, to move things to where Debian keeps them.

function(move from to)
  cmake_path(GET to PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  file(RENAME ${from} ${to})
  # Leave no empty folder in the package.
  cmake_path(GET from PARENT_PATH folder)
  execute_process(COMMAND rmdir -p --ignore-fail-on-non-empty ${folder})
endfunction()

set(client ${CPACK_TEMPORARY_DIRECTORY}/client)
set(daemon ${CPACK_TEMPORARY_DIRECTORY}/daemon)
if(EXISTS ${client}/usr/etc)
  move(${client}/usr/etc ${client}/etc)
endif()
move(${client}/usr/share/vcl/settings.toml ${client}/etc/vcl/settings.toml)
move(${daemon}/usr/share/vcl/vcld.default ${daemon}/etc/default/vcld)
move(${daemon}/usr/lib/systemd ${daemon}/lib/systemd)

foreach(component analyser client daemon dev)
  if(NOT EXISTS ${CPACK_TEMPORARY_DIRECTORY}/${component})
    continue() # the analyser, in a build without LLVM
  endif()
  set(share ${CPACK_TEMPORARY_DIRECTORY}/${component}/usr/share)
  if(EXISTS ${share}/zsh/site-functions)
    move(${share}/zsh/site-functions ${share}/zsh/vendor-completions)
  endif()
  configure_file(${CPACK_VCL_SOURCE_FOLDER}/LICENSE ${share}/doc/vcl-${component}/copyright
                 COPYONLY NO_SOURCE_PERMISSIONS)
  file(GLOB pages ${share}/man/*/*)
  if(pages)
    execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
  endif()
endforeach()

# The dynamic linker finds /usr/lib by itself.
file(GLOB_RECURSE recipe ${CPACK_TEMPORARY_DIRECTORY}/dev/usr/*/mgl.pc)
file(READ ${recipe} text)
string(REPLACE " -Wl,-rpath,\${libdir}" "" text "${text}")
file(WRITE ${recipe} "${text}")

execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)

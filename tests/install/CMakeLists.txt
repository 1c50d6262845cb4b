# These install or package the whole build. A sanitizer's libraries would not link with users' code.
if(TARGET manuals AND NOT VCL_SANITIZER)
  foreach(name tree manuals packages)
    add_test(NAME install.${name}
             COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py ${PROJECT_BINARY_DIR})
    set_tests_properties(install.${name} PROPERTIES TIMEOUT 900 RESOURCE_LOCK install-manifest)
  endforeach()
endif()

# Debian packages, one for each component. They take the tree as it is built, under /usr.

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_NAME vcl)
set(CPACK_PACKAGE_CONTACT "The VCL authors <vcl@example.invalid>")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "OpenCL platform that spans a cluster")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake)
set(CPACK_VCL_SOURCE_FOLDER ${PROJECT_SOURCE_DIR})
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(control ${PROJECT_SOURCE_DIR}/share/debian)

set(CPACK_DEBIAN_CLIENT_DESCRIPTION
    "The client: the OpenCL driver that shows other machines' devices as local,
the vcl command, the MGL task library and the programs built on it.")
set(CPACK_DEBIAN_CLIENT_PACKAGE_SUGGESTS "vcl-analyser, vcl-daemon, clinfo, openssh-client, avahi-utils")
set(CPACK_DEBIAN_CLIENT_PACKAGE_CONTROL_EXTRA ${control}/client/conffiles ${control}/client/triggers)

set(CPACK_DEBIAN_ANALYSER_DESCRIPTION
    "The kernel analyser, which the client needs to merge devices (vcl run --merge).
It is apart because it needs LLVM. Nodes have no use for it.")
set(CPACK_DEBIAN_ANALYSER_PACKAGE_DEPENDS
    "vcl-client (= ${PROJECT_VERSION}), libclang-common-19-dev")

# A driver is only suggested, since apt would choose PoCL, and LLVM with it, for a GPU's node.
set(CPACK_DEBIAN_DAEMON_DESCRIPTION
    "The daemon, vcld, which serves this machine's OpenCL devices, and its systemd
unit. It listens on loopback until /etc/default/vcld says otherwise.")
set(CPACK_DEBIAN_DAEMON_PACKAGE_DEPENDS "passwd, init-system-helpers")
set(CPACK_DEBIAN_DAEMON_PACKAGE_SUGGESTS "opencl-icd, vcl-client, avahi-utils")
set(CPACK_DEBIAN_DAEMON_PACKAGE_CONTROL_EXTRA
    ${control}/daemon/conffiles ${control}/daemon/postinst ${control}/daemon/prerm
    ${control}/daemon/postrm)

set(CPACK_DEBIAN_DEV_DESCRIPTION
    "The development files: the headers of MGL and of VCL's extensions, their CMake
and pkg-config files, examples, and the translator mglc.")
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "vcl-client (= ${PROJECT_VERSION}), ocl-icd-opencl-dev, g++")
if(VCL_BUILD_TRANSLATOR) # it parses with Clang's own headers
  string(APPEND CPACK_DEBIAN_DEV_PACKAGE_DEPENDS
         ", vcl-analyser (= ${PROJECT_VERSION}), libclang-common-19-dev, libomp-19-dev")
endif()
set(CPACK_DEBIAN_DEV_PACKAGE_RECOMMENDS "cmake, pkg-config")

include(CPack)

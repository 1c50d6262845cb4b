# find_package(MGL) gives the target MGL::mgl.

# The prefix is counted up from here, which goes wrong through a link such as /lib to /usr/lib.
get_filename_component(_mgl_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_mgl_folder}/MGLTargets.cmake")
include("${_mgl_folder}/MGLDirectives.cmake" OPTIONAL)
unset(_mgl_folder)

# find_package(MGL) gives the target MGL::mgl.
include("${CMAKE_CURRENT_LIST_DIR}/MGLTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/MGLDirectives.cmake" OPTIONAL)

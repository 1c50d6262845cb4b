# A user's project, which takes MGL from an install or, given MGL_URL, from a git repository.
cmake_minimum_required(VERSION 3.25)
project(User LANGUAGES CXX)

if(MGL_URL)
  include(FetchContent)
  FetchContent_Declare(MGL GIT_REPOSITORY ${MGL_URL} GIT_TAG main)
  FetchContent_MakeAvailable(MGL)
else()
  find_package(MGL 0.1 REQUIRED)
endif()

add_executable(user ../../../share/examples/tasks/saxpy.cpp)
target_link_libraries(user PRIVATE MGL::mgl)

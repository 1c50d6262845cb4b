find_package(fmt REQUIRED)

# What every program on MGL needs, the SHOC ports too.
add_library(app-common STATIC common/exit.cpp common/files.cpp common/progress.cpp)
target_link_libraries(app-common PUBLIC MGL::mgl fmt::fmt Threads::Threads)

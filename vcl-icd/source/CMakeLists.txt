add_library(vcl-source STATIC bundle.cpp directives.cpp macros.cpp mirror.cpp)
target_link_libraries(vcl-source PUBLIC vcl-common)

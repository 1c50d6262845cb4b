# It uses only the standard library, since mglc needs it even when the platform is not built.
add_library(vcl-process STATIC EXCLUDE_FROM_ALL child.cpp foreground.cpp)

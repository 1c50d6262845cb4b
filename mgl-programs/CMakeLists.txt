find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(PNG REQUIRED)
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

# What every program on MGL needs, the SHOC ports too: these two libraries.
add_library(app-common STATIC common/exit.cpp common/files.cpp common/progress.cpp)
target_link_libraries(app-common PUBLIC MGL::mgl vcl-common fmt::fmt Threads::Threads)

add_library(app-command-line STATIC common/command_line.cpp)
target_compile_definitions(app-command-line PRIVATE PROJECT_VERSION="${PROJECT_VERSION}")
target_compile_options(app-command-line PRIVATE -O1) # CLI11 is slow to optimise
target_link_libraries(app-command-line PUBLIC app-common PRIVATE CLI11::CLI11)

add_library(app-formats STATIC
  common/batch.cpp formats/cells.cpp formats/csv.cpp formats/numeric_header.cpp
  formats/png.cpp formats/table.cpp formats/table_shape.cpp)
target_include_directories(app-formats SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
target_link_libraries(app-formats PUBLIC app-common PRIVATE PNG::PNG ${CSV_LIBRARY})

# tests/bench uses it too.
add_library(app-kmeans STATIC kmeans/lloyd.cpp kmeans/reference.cpp kmeans/seeding.cpp)
target_link_libraries(app-kmeans PUBLIC app-common)

add_executable(mgl-kmeans kmeans/cluster.cpp kmeans/main.cpp)
target_link_libraries(mgl-kmeans PRIVATE app-kmeans)
add_executable(mgl-sobel sobel/edges.cpp sobel/main.cpp)
add_executable(mgl-sweep sweep/main.cpp sweep/parameters.cpp sweep/reference.cpp)

foreach(program mgl-kmeans mgl-sobel mgl-sweep)
  target_link_libraries(${program} PRIVATE app-command-line app-formats)
  vcl_install_program(${program} COMPONENT client USES_MGL)
endforeach()

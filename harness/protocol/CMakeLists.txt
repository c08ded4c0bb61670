# Linked into the layer too, so it is position-independent and needs no shared library but libc.
add_library(clrig_protocol STATIC
  axes.cpp channel.cpp command.cpp devices.cpp fault.cpp histogram.cpp images.cpp observed.cpp opencl_names.cpp posix.cpp
  lock_file.cpp progress.cpp words.cpp)
target_link_libraries(clrig_protocol PUBLIC clrig_options nlohmann_json::nlohmann_json)
# Each program needs only its own side of a conversation.
target_compile_options(clrig_protocol PRIVATE -ffunction-sections)
set_target_properties(clrig_protocol PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Static where it can be, so that a worker runs on a host where nothing can be installed.
find_library(CLRIG_PCRE2 NAMES libpcre2-8.a pcre2-8 REQUIRED)
add_library(clrig_pattern STATIC pattern.cpp)
target_link_libraries(clrig_pattern PUBLIC clrig_options PRIVATE ${CLRIG_PCRE2})

# Archives where there are any: an installed clrig runs on hosts without these libraries, and a driver that
# brings its own must not find ours loaded.
find_path(CLRIG_JPEG_HEADERS jpeglib.h REQUIRED)
find_path(CLRIG_PNG_HEADERS png.h REQUIRED)
find_library(CLRIG_JPEG NAMES libjpeg.a jpeg REQUIRED)
find_library(CLRIG_PNG NAMES libpng.a png REQUIRED)
find_library(CLRIG_ZLIB NAMES libz.a z REQUIRED)
add_library(clrig_images STATIC codecs.cpp image_files.cpp)
target_include_directories(clrig_images SYSTEM PRIVATE ${CLRIG_JPEG_HEADERS} ${CLRIG_PNG_HEADERS})
target_link_libraries(clrig_images PUBLIC clrig_protocol PRIVATE ${CLRIG_JPEG} ${CLRIG_PNG} ${CLRIG_ZLIB})
# The harness loads the host's zlib too, which must keep to its own code.
target_link_options(clrig_images INTERFACE LINKER:--exclude-libs,libz.a)

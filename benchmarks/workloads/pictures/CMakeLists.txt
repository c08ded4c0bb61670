# Archives where there are any: an installed clrig runs on hosts without these libraries, and a driver that
# brings its own must not find ours loaded.
find_path(CLRIG_JPEG_HEADERS jpeglib.h REQUIRED)
find_path(CLRIG_PNG_HEADERS png.h REQUIRED)
find_library(CLRIG_JPEG NAMES libjpeg.a jpeg REQUIRED)
find_library(CLRIG_PNG NAMES libpng.a png REQUIRED)
find_library(CLRIG_ZLIB NAMES libz.a z REQUIRED)

add_library(clrig_pictures STATIC codecs.cpp pictures.cpp)
target_include_directories(clrig_pictures SYSTEM PRIVATE ${CLRIG_JPEG_HEADERS} ${CLRIG_PNG_HEADERS})
target_link_libraries(clrig_pictures PUBLIC clrig_beside_driver PRIVATE ${CLRIG_JPEG} ${CLRIG_PNG} ${CLRIG_ZLIB})

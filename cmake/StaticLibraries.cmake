# Libraries that are linked statically where the system has an archive of them. An installed clrig then runs on hosts
# that lack them, and a driver that brings its own copy does not find ours loaded.

find_library(CLRIG_MD NAMES libmd.a md REQUIRED)
find_library(CLRIG_PUGIXML NAMES libpugixml.a pugixml REQUIRED)
find_library(CLRIG_PCRE2 NAMES libpcre2-8.a pcre2-8 REQUIRED)
find_library(CLRIG_ZSTD NAMES libzstd.a zstd REQUIRED)
find_path(CLRIG_XXHASH_HEADERS xxhash.h REQUIRED)

find_path(CLRIG_JPEG_HEADERS jpeglib.h REQUIRED)
find_path(CLRIG_PNG_HEADERS png.h REQUIRED)
find_library(CLRIG_JPEG NAMES libjpeg.a jpeg REQUIRED)
find_library(CLRIG_PNG NAMES libpng.a png REQUIRED)
find_library(CLRIG_ZLIB NAMES libz.a z REQUIRED)
add_library(clrig_codec_libraries INTERFACE)
target_include_directories(clrig_codec_libraries SYSTEM INTERFACE ${CLRIG_JPEG_HEADERS} ${CLRIG_PNG_HEADERS})
target_link_libraries(clrig_codec_libraries INTERFACE ${CLRIG_JPEG} ${CLRIG_PNG} ${CLRIG_ZLIB})
# The harness loads the host's zlib too, which must keep to its own code.
target_link_options(clrig_codec_libraries INTERFACE LINKER:--exclude-libs,libz.a)

# The shared libarchive needs libxml2 and ICU, which would add 35 MB to an installed folder. Tar and gzip from
# the static one need only zlib, if it was built so that the linker can drop the other formats.
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
find_library(CLRIG_STATIC_ARCHIVE libarchive.a)
# libdw loads lzma and bz2, and the linker wants them named once it has seen the other formats refer to them.
set(static_archive -Wl,--gc-sections ${CLRIG_STATIC_ARCHIVE} ZLIB::ZLIB lzma bz2)
if(CLRIG_STATIC_ARCHIVE)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_INCLUDES ${LibArchive_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_LIBRARIES ${static_archive})
  check_cxx_source_compiles([[
    #include <archive.h>
    int main() {
      return archive_read_support_format_tar(archive_read_new()) +
             archive_write_set_format_ustar(archive_write_new());
    }]] CLRIG_STATIC_ARCHIVE_LINKS)
endif()
add_library(clrig_archive_library INTERFACE)
if(CLRIG_STATIC_ARCHIVE_LINKS)
  target_include_directories(clrig_archive_library SYSTEM INTERFACE ${LibArchive_INCLUDE_DIRS})
  target_link_libraries(clrig_archive_library INTERFACE ${static_archive})
else()
  target_link_libraries(clrig_archive_library INTERFACE LibArchive::LibArchive ZLIB::ZLIB)
endif()

target_sources(clrig_harness PRIVATE
  addresses.cpp choose.cpp privacy.cpp redact.cpp restage.cpp retry.cpp shrink.cpp summary.cpp trust.cpp)
target_sources(clrig PRIVATE archive.cpp file.cpp ../cli/bundle.cpp ../cli/replay.cpp ../cli/replay_consent.cpp)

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
if(CLRIG_STATIC_ARCHIVE_LINKS)
  target_include_directories(clrig SYSTEM PRIVATE ${LibArchive_INCLUDE_DIRS})
  target_link_libraries(clrig PRIVATE ${static_archive})
else()
  target_link_libraries(clrig PRIVATE LibArchive::LibArchive ZLIB::ZLIB)
endif()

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

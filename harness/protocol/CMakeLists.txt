# Linked into the layer too, so it is position-independent and needs no shared library but libc.
add_library(clrig_protocol STATIC
  axes.cpp channel.cpp command.cpp devices.cpp fault.cpp histogram.cpp images.cpp observed.cpp opencl_names.cpp posix.cpp
  progress.cpp words.cpp)
target_link_libraries(clrig_protocol PUBLIC clrig_options nlohmann_json::nlohmann_json)
set_target_properties(clrig_protocol PROPERTIES POSITION_INDEPENDENT_CODE ON)

include(Magick)
if(NOT TARGET clrig_magick)
  # One from an earlier configuration would still be found.
  file(REMOVE ${PROJECT_BINARY_DIR}/libexec/clrig/clrig-worker-magick)
  return()
endif()

add_library(clrig_magick_resize OBJECT acceleration.cpp expectation.cpp resize.cpp sources.cpp)
target_link_libraries(clrig_magick_resize PUBLIC clrig_worker_core clrig_magick clrig_pictures)

add_executable(clrig-worker-magick)
target_link_libraries(clrig-worker-magick PRIVATE clrig_magick_resize)
if(CLRIG_MAGICK_IS_SHARED)
  # That library loads the host's C++ runtime in any case, and exceptions must pass between the two.
  set_target_properties(clrig-worker-magick PROPERTIES CLRIG_SHARED_RUNTIME ON)
endif()
clrig_place(libexec/clrig clrig-worker-magick)

# ImageMagick opens "libOpenCL.so", which hosts lack or have from another loader. This one has no code and
# depends on libOpenCL.so.1, so it leads to the loader that the worker has already.
file(CONFIGURE OUTPUT loader_alias.cpp CONTENT "")
add_library(clrig-loader-alias MODULE ${CMAKE_CURRENT_BINARY_DIR}/loader_alias.cpp)
set_target_properties(clrig-loader-alias PROPERTIES OUTPUT_NAME OpenCL)
target_link_libraries(clrig-loader-alias PRIVATE PkgConfig::OpenCL)
target_link_options(clrig-loader-alias PRIVATE -nostdlib LINKER:--no-as-needed)
clrig_place(libexec/clrig/loader clrig-loader-alias)

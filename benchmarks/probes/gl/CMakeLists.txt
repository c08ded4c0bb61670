# Only the headers are needed. The worker opens each library when a cell asks for it, so that it runs on a
# server that has EGL but no X11 or Vulkan.
set(missing "")
foreach(header EGL/egl.h GL/glx.h X11/Xlib.h vulkan/vulkan.h)
  unset(folder)
  find_path(folder ${header} NO_CACHE)
  if(NOT folder)
    list(APPEND missing ${header})
  endif()
endforeach()
if(missing)
  message(NOTICE "No ${missing}, so gl-interop will be unsupported; see docs/install.md")
  # One from an earlier configuration would still be found.
  file(REMOVE ${PROJECT_BINARY_DIR}/libexec/clrig/clrig-worker-gl)
  return()
endif()

add_executable(clrig-worker-gl
  egl.cpp external_memory.cpp gl_sharing.cpp glx.cpp host_copy.cpp interop.cpp lazy_function.cpp opengl.cpp pictures.cpp
  pipeline.cpp screen.cpp vulkan.cpp)
target_link_libraries(clrig-worker-gl PRIVATE clrig_worker_core clrig_kernels)
clrig_place(libexec/clrig clrig-worker-gl)

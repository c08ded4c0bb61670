add_executable(clrig-bare-launch bare_launch.cpp)
target_link_libraries(clrig-bare-launch PRIVATE clrig_beside_driver clrig_kernels PkgConfig::OpenCL Threads::Threads)
clrig_place(libexec/clrig clrig-bare-launch)

# The faults of the survey with nothing of clrig's in the process. Drivers bring a newer C++ runtime than the host's.
add_executable(clrig-alone alone.cpp)
target_link_libraries(clrig-alone PRIVATE clrig_options PkgConfig::OpenCL Threads::Threads)
target_compile_definitions(clrig-alone PRIVATE CL_TARGET_OPENCL_VERSION=120)
if(NOT CLRIG_SANITIZE)
  target_link_options(clrig-alone PRIVATE -static-libstdc++ -static-libgcc)
endif()

# peers.py compiles its own, for the processor that it runs on. This one is for the linters.
add_executable(native-fma EXCLUDE_FROM_ALL native_fma.cpp)
target_link_libraries(native-fma PRIVATE clrig_options Threads::Threads)

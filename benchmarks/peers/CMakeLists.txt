add_executable(clrig-bare-launch bare_launch.cpp)
target_link_libraries(clrig-bare-launch PRIVATE clrig_beside_driver clrig_kernels PkgConfig::OpenCL)
clrig_place(libexec/clrig clrig-bare-launch)

# peers.py compiles its own, for the processor that it runs on. This one is for the linters.
add_executable(native-fma EXCLUDE_FROM_ALL native_fma.cpp)
target_link_libraries(native-fma PRIVATE clrig_options Threads::Threads)

add_executable(clrig-bare-launch bare_launch.cpp)
target_link_libraries(clrig-bare-launch PRIVATE clrig_beside_driver clrig_kernels PkgConfig::OpenCL)
clrig_place(libexec/clrig clrig-bare-launch)

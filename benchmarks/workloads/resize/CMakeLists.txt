add_library(clrig_resize STATIC lanczos.cpp launcher.cpp pipeline.cpp sources.cpp)
target_link_libraries(clrig_resize PUBLIC clrig_worker_core clrig_pictures PRIVATE clrig_kernels)

target_sources(clrig_workloads PRIVATE resize.cpp)
target_link_libraries(clrig_workloads PUBLIC clrig_resize)

# Neither program links the OpenCL loader: each looks for the host's, which may be missing.
add_library(clrig_check_main OBJECT check_main.cpp ../worker/libraries.cpp)
target_link_libraries(clrig_check_main PUBLIC clrig_beside_driver ${CMAKE_DL_LIBS})

add_executable(clrig-inspect inspect.cpp ../worker/nvml.cpp)
target_link_libraries(clrig-inspect PRIVATE clrig_check_main)

add_executable(clrig-ask-loader ask_loader.cpp)
target_link_libraries(clrig-ask-loader PRIVATE clrig_check_main)
target_link_options(clrig-ask-loader PRIVATE LINKER:--export-dynamic-symbol=dlopen)

clrig_place(libexec/clrig clrig-inspect clrig-ask-loader)
clrig_slim(clrig-ask-loader clrig-inspect)

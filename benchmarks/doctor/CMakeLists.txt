# Neither program links the OpenCL loader: each looks for the host's, which may be missing.
add_library(clrig_check_main OBJECT check_main.cpp)
target_link_libraries(clrig_check_main PUBLIC clrig_beside_driver)

set(programs clrig-inspect)
add_executable(clrig-inspect inspect.cpp)
target_link_libraries(clrig-inspect PRIVATE clrig_telemetry)
if(NOT WIN32)
  list(APPEND programs clrig-ask-loader)
  add_executable(clrig-ask-loader ask_loader.cpp)
  target_link_options(clrig-ask-loader PRIVATE LINKER:--export-dynamic-symbol=dlopen)
endif()

foreach(program IN LISTS programs)
  target_link_libraries(${program} PRIVATE clrig_check_main)
endforeach()
clrig_place(libexec/clrig ${programs})
clrig_slim(${programs})

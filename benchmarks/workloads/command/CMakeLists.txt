find_library(CLRIG_MD NAMES libmd.a md REQUIRED)
add_executable(clrig-worker-command child.cpp command.cpp conduct.cpp result.cpp timeline.cpp transcript.cpp)
target_link_libraries(clrig-worker-command PRIVATE clrig_worker_core clrig_pattern ${CLRIG_MD})
clrig_place(libexec/clrig clrig-worker-command)

find_library(CLRIG_MD NAMES libmd.a md REQUIRED)
target_sources(clrig-worker PRIVATE child.cpp command.cpp exit_checks.cpp result.cpp timeline.cpp captured_output.cpp)
target_sources(clrig-worker PRIVATE number_parsing.cpp)
target_link_libraries(clrig-worker PRIVATE ${CLRIG_MD})

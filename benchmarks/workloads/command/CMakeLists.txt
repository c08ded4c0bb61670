find_library(CLRIG_MD NAMES libmd.a md REQUIRED)
target_sources(clrig-worker PRIVATE child.cpp command.cpp conduct.cpp result.cpp timeline.cpp transcript.cpp)
target_sources(clrig-worker PRIVATE numerals.cpp)
target_link_libraries(clrig-worker PRIVATE clrig_pattern ${CLRIG_MD})

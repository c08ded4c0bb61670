find_library(CLRIG_MD NAMES libmd.a md REQUIRED)
target_sources(clrig PRIVATE baseline.cpp flags.cpp results_folder.cpp stored_runs.cpp ../cli/ctest_step.cpp ../cli/gate.cpp)
target_link_libraries(clrig PRIVATE ${CLRIG_MD})
# clrig is the gate when it is started under that name.
clrig_place_link(bin/clrig-gate clrig)

target_sources(clrig_harness PRIVATE sharing.cpp ../results/merge.cpp)
target_sources(clrig PRIVATE ../cli/merge.cpp)

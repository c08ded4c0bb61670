target_sources(clrig_harness PRIVATE sharing.cpp)

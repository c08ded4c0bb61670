target_sources(clrig_harness PRIVATE man_page.cpp manual.cpp reference_page.cpp)
target_sources(clrig PRIVATE ../cli/reference.cpp)

target_sources(clrig_harness PRIVATE archive.cpp course.cpp failures.cpp history.cpp sentences.cpp series.cpp steps.cpp)
target_sources(clrig PRIVATE ../cli/history.cpp ../cli/history_folder.cpp)

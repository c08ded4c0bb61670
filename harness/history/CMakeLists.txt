target_sources(clrig_harness PRIVATE archive.cpp course.cpp failures.cpp figures.cpp history.cpp judging.cpp line.cpp
  points.cpp sentences.cpp series.cpp steps.cpp succession.cpp)
target_sources(clrig PRIVATE ../cli/history.cpp ../cli/history_folder.cpp)

target_sources(clrig_harness PRIVATE archive.cpp course.cpp coverage.cpp failures.cpp figures.cpp history.cpp judging.cpp
  line.cpp points.cpp renamed_devices.cpp scale.cpp sentences.cpp series.cpp steps.cpp succession.cpp unconfirmed.cpp)
target_sources(clrig PRIVATE ../cli/history.cpp ../cli/history_folder.cpp)

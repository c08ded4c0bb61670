target_sources(clrig PRIVATE
  answer.cpp cells.cpp comparisons.cpp curves.cpp failures.cpp fleet.cpp history.cpp labels.cpp limits.cpp
  material.cpp model.cpp overview.cpp points.cpp reproduce.cpp sizing.cpp systems.cpp titles.cpp)

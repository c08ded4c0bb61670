target_sources(clrig PRIVATE
  answer.cpp cells.cpp change_points.cpp comparisons.cpp curves.cpp failure_points.cpp failures.cpp fleet.cpp
  history.cpp labels.cpp limits.cpp material.cpp model.cpp overview.cpp reproduce.cpp sizing.cpp systems.cpp
  titles.cpp)

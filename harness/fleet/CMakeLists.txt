target_sources(clrig_harness PRIVATE
  census.cpp contrast.cpp coverage.cpp failing.cpp fleet.cpp inventory.cpp speed.cpp standing.cpp)
target_sources(clrig PRIVATE ../cli/fleet.cpp ../cli/fleet_text.cpp)

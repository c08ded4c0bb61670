target_sources(clrig_harness PRIVATE
  census.cpp contrast.cpp failing.cpp fleet.cpp inventory.cpp speed.cpp standing.cpp
  ../analysis/docket_fleet.cpp ../analysis/hosts.cpp)
target_sources(clrig PRIVATE ../cli/fleet.cpp ../cli/fleet_text.cpp)

# A library of its own, so that simdjson's definitions reach no other file.
add_library(clrig_quick_decoder STATIC ../results/quick_decoder.cpp)
target_link_libraries(clrig_quick_decoder PRIVATE clrig_protocol simdjson::simdjson)
target_link_libraries(clrig_harness PUBLIC clrig_quick_decoder)

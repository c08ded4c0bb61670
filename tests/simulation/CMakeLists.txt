add_executable(error-rates comparisons.cpp fleets.cpp sequential.cpp sizing.cpp main.cpp)
clrig_link_harness(error-rates clrig_plan clrig_analysis)
clrig_precompile(error-rates)
add_test(NAME error-rates COMMAND error-rates 4)

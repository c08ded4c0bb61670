add_executable(error-rates comparisons.cpp fleets.cpp inquiries.cpp main.cpp)
target_link_libraries(error-rates PRIVATE clrig_harness)
clrig_precompile(error-rates)
add_test(NAME error-rates COMMAND error-rates 4)

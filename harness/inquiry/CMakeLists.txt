target_sources(clrig_harness PRIVATE bisect.cpp contender.cpp duel.cpp ends.cpp slowdown.cpp verify.cpp)
target_sources(clrig PRIVATE
  ../cli/bisect.cpp ../cli/laboratory.cpp ../cli/statement.cpp ../cli/stored_side.cpp ../cli/verify.cpp)

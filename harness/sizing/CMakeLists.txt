target_sources(clrig_harness PRIVATE advice.cpp evidence.cpp fit.cpp queueing.cpp sizing.cpp ../scenarios/paced.cpp)
target_sources(clrig PRIVATE ../cli/size.cpp)

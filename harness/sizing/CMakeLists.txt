target_sources(clrig_harness PRIVATE advice.cpp evidence.cpp fit.cpp queueing.cpp sentences.cpp sizing.cpp)
target_sources(clrig PRIVATE ../cli/size.cpp ../cli/size_options.cpp)

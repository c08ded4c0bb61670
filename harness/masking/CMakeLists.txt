target_sources(clrig_harness PRIVATE
  command_secrets.cpp detect.cpp job_secrets.cpp names.cpp secret_set.cpp secrets.cpp spot.cpp stored_commands.cpp)

target_sources(clrig_harness PRIVATE
  # Gathering facts.
  caches.cpp clinic.cpp examine.cpp examine_driver.cpp examine_host.cpp examine_loader.cpp
  # Pure functions of them.
  diagnose.cpp diagnose_access.cpp diagnose_driver.cpp diagnose_loader.cpp diagnose_offer.cpp facts.cpp)
target_sources(clrig PRIVATE ../cli/doctor.cpp)

add_subdirectory(protocol)

add_executable(clrig-keeper process/keeper_main.cpp process/procfs.cpp process/spawn.cpp process/stop_detector.cpp)
target_link_libraries(clrig-keeper PRIVATE clrig_protocol Threads::Threads)
add_executable(clrig-deputy process/deputy_main.cpp)
target_link_libraries(clrig-deputy PRIVATE clrig_protocol)
clrig_place(libexec/clrig clrig-keeper clrig-deputy)

# A library of its own, so that simdjson's definitions reach no other file.
add_library(clrig_quick_decoder STATIC results/quick_decoder.cpp)
target_link_libraries(clrig_quick_decoder PRIVATE clrig_protocol simdjson::simdjson)

# Objects, not an archive: nothing refers to a scenario's file, which registers itself.
add_library(clrig_harness OBJECT
  analysis/compare.cpp analysis/discrepancies.cpp analysis/docket.cpp analysis/docket_failures.cpp
  analysis/docket_figures.cpp analysis/docket_fleet.cpp analysis/failures.cpp analysis/growth.cpp analysis/hosts.cpp
  analysis/narrow.cpp analysis/pairing.cpp analysis/statistics.cpp analysis/top_up.cpp
  analysis/clearance.cpp analysis/looks.cpp analysis/run_noise.cpp
  drivers/discovery.cpp drivers/gpu_monitor.cpp drivers/host.cpp drivers/install.cpp drivers/libraries.cpp
  drivers/lease.cpp drivers/pinning.cpp drivers/registry.cpp drivers/registry_text.cpp drivers/variables.cpp
  plan/cells.cpp plan/commands.cpp plan/draft.cpp plan/shipped.cpp plan/validate.cpp
  plan/axis_values.cpp plan/image_check.cpp
  process/crew.cpp process/environment.cpp process/host_room.cpp process/interrupts.cpp process/keeper.cpp
  process/library_trace.cpp process/output_tail.cpp process/participant.cpp process/procfs.cpp
  process/stacks.cpp process/stop_detector.cpp process/suspension.cpp process/users.cpp process/watchdog.cpp
  results/cells.cpp results/expectations.cpp results/inputs.cpp
  results/export_csv.cpp results/export_gbench.cpp results/export_junit.cpp results/journal.cpp
  results/merge.cpp results/reader.cpp results/run.cpp results/schema.cpp results/signature.cpp results/writer.cpp
  runner/bench.cpp runner/health.cpp runner/more_trials.cpp runner/sitting.cpp
  runner/changed_images.cpp runner/suspended_trials.cpp
  scenarios/catalogue.cpp scenarios/circumstances.cpp scenarios/cohabitant.cpp scenarios/control.cpp
  scenarios/evidence.cpp scenarios/host_signals.cpp scenarios/kernel_cache.cpp scenarios/soak_log.cpp
  scenarios/host_load.cpp scenarios/second_driver.cpp
  scenarios/footprint.cpp scenarios/inquest.cpp scenarios/lodging.cpp scenarios/modes.cpp
  scenarios/mpi_installations.cpp scenarios/paced.cpp scenarios/programs.cpp scenarios/recovery.cpp
  scenarios/scenario.cpp scenarios/spells.cpp scenarios/stage.cpp scenarios/together.cpp
  support/files.cpp support/junit.cpp support/markdown.cpp support/room.cpp support/text.cpp support/toml.cpp
  support/text_file.cpp support/toml_screen.cpp support/typing.cpp

  scenarios/cache.cpp
  scenarios/ceiling.cpp
  scenarios/compute_mode.cpp
  scenarios/contention.cpp
  scenarios/exit.cpp
  scenarios/fork.cpp
  scenarios/gl_interop.cpp
  scenarios/host.cpp
  scenarios/kill_restart.cpp
  scenarios/micro.cpp
  scenarios/mpi.cpp
  scenarios/service.cpp
  scenarios/soak.cpp
  scenarios/threads.cpp)
target_compile_definitions(clrig_harness PUBLIC CLRIG_VERSION="${PROJECT_VERSION}")
target_link_libraries(clrig_harness PUBLIC
  clrig_images clrig_pattern clrig_protocol clrig_quick_decoder
  Boost::headers fmt::fmt PkgConfig::Dw Threads::Threads tomlplusplus::tomlplusplus)

add_executable(clrig
  cli/compare.cpp cli/comparison_text.cpp cli/compatibility.cpp cli/compatibility_page.cpp
  cli/devices.cpp cli/drivers.cpp cli/dry_run.cpp cli/export.cpp
  cli/flags.cpp cli/list.cpp cli/main.cpp cli/options.cpp
  cli/progress_line.cpp cli/report.cpp cli/report_page.cpp cli/run.cpp cli/run_options.cpp cli/run_request.cpp
  cli/schema.cpp cli/summaries.cpp cli/terminal.cpp)
target_link_libraries(clrig PRIVATE clrig_harness CLI11::CLI11)
clrig_place(bin clrig)

add_subdirectory(bundle)
add_subdirectory(cluster)
add_subdirectory(doctor)
add_subdirectory(fleet)
add_subdirectory(gate)
add_subdirectory(history)
add_subdirectory(inquiry)
add_subdirectory(manual)
add_subdirectory(masking)
add_subdirectory(report)
add_subdirectory(sizing)

clrig_precompile(clrig_harness clrig)
# Little here is hot but the decoder, and this makes the rest smaller and quicker to build.
foreach(target clrig_harness clrig)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
clrig_slim(clrig clrig-deputy clrig-keeper)

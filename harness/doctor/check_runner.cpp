#include "harness/doctor/check_runner.hpp"

#include "harness/os/environment.hpp"
#include "harness/os/files.hpp"
#include "harness/protocol/json.hpp"
#include "harness/trial/trial_context.hpp"

namespace clrig::doctor {
namespace {

std::optional<Failed> conclude(ProcessSet& process_set, ChildProcess& worker) {
  process_set.finish(worker);
  process_set.dismiss();
  auto failed = worker.failed();
  if (failed) failed->failure.output = worker.output();
  return failed;
}

Lines in_language(Language language, Lines words) {
  if (language == Language::cpp) words.insert(words.begin(), "c++");
  return words;
}

}  // namespace

fs::path CheckRunner::new_folder() {
  fs::path folder = scratch_.scratch() / std::to_string(folders_++);
  fs::create_directory(folder);
  return folder;
}

Environment CheckRunner::with_own_caches(Environment environment) {
  use_caches_in(scratch_.scratch() / "caches", environment);
  return environment;
}

PinnedDriver CheckRunner::isolate(const Driver& driver) {
  const fs::path folder = new_folder();
  PinnedDriver pinned = pin_driver(driver, folder);
  // A new cache is used even if the driver names one, since a warm cache would hide a broken compiler.
  use_caches_in(folder, pinned.environment);
  if (!driver.env.contains("OPENCL_LAYERS"))
    pinned.environment.erase(pinned.pin.layered ? layers_variable : "OPENCL_LAYERS");
  // Some loaders load every driver whatever they are told, and one's crash would be blamed on all.
  use_own_loader(pinned.environment);
  return pinned;
}

template <class T>
CheckResult<T> CheckRunner::run_check(const char* program, Lines words, const Environment& environment) {
  const fs::path file = scratch_.scratch() / "answer.json";
  fs::remove(file);
  words.insert(words.begin(), {helper_program(program).string(), file.string()});
  ProcessSet process_set(hang_after_);
  if (auto failed = conclude(process_set, process_set.start({std::move(words), environment})))
    return {.failed = failed};
  return {decode<T>(Json::parse(read_file(file).value_or("")))};
}

CheckResult<Library> CheckRunner::open_library(const std::string& name, const Environment& environment) {
  return run_check<Library>("clrig-inspect", {"library", name}, with_own_caches(environment));
}

CheckResult<Requests> CheckRunner::ask_loader(const Environment& environment) {
  return run_check<Requests>("clrig-ask-loader", {}, with_own_caches(environment));
}

CheckResult<Offer> CheckRunner::take_offer(Lines libraries, const Environment& environment,
                                           Language language) {
  libraries.insert(libraries.begin(), "offer");
  return run_check<Offer>("clrig-inspect", in_language(language, std::move(libraries)), environment);
}

CheckResult<Library> CheckRunner::open_library_late(const std::string& name, const Environment& environment,
                                                    Language language) {
  return run_check<Library>("clrig-inspect", in_language(language, {"late", name}), environment);
}

CheckResult<GpuList> CheckRunner::count_gpus() {
  return run_check<GpuList>("clrig-inspect", {"gpus"}, own_environment());
}

CheckResult<std::vector<GpuSample>> CheckRunner::sample_gpus(Lines devices) {
  devices.insert(devices.begin(), "sample");
  return run_check<std::vector<GpuSample>>("clrig-inspect", std::move(devices), own_environment());
}

CheckResult<Listing> CheckRunner::list_devices(const PinnedDriver& driver) const {
  ProcessSet process_set(hang_after_);
  ChildProcess& worker = process_set.start({{plain_worker().string()}, driver.environment});
  auto listing = process_set.ask<Listing>(worker, ListDevices{driver.pin});
  return {std::move(listing), conclude(process_set, worker)};
}

std::optional<Failed> CheckRunner::run_kernel(const PinnedDriver& driver, const std::string& device) const {
  ProcessSet process_set(hang_after_);
  ChildProcess& worker = process_set.start({{plain_worker().string()}, driver.environment});
  process_set.ask<Ready>(worker, Prepare{driver.pin, device, lightest_work()});
  return conclude(process_set, worker);
}

}  // namespace clrig::doctor

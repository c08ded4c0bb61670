#include "harness/doctor/check_runner.hpp"

#include "harness/protocol/json.hpp"
#include "harness/trial/trial_context.hpp"
#include "harness/os/files.hpp"

namespace clrig::doctor {
namespace {

std::optional<Failed> conclude(Crew& crew, Participant& worker) {
  crew.finish(worker);
  crew.dismiss();
  auto failed = worker.failed();
  if (failed) failed->failure.output = worker.output();
  return failed;
}

Lines in_language(Language language, Lines words) {
  if (language == Language::cpp) words.insert(words.begin(), "c++");
  return words;
}

}  // namespace

fs::path Clinic::new_folder() {
  fs::path folder = scratch_.scratch() / std::to_string(folders_++);
  fs::create_directory(folder);
  return folder;
}

Environment Clinic::with_own_caches(Environment environment) {
  PinnedDriver holder{.environment = std::move(environment)};
  holder.use_caches_in(scratch_.scratch() / "caches");
  return holder.environment;
}

PinnedDriver Clinic::isolate(const Driver& driver) {
  const fs::path folder = new_folder();
  PinnedDriver pinned = pin_driver(driver, folder);
  // Even where the driver names a cache, since a warm one would hide a broken compiler.
  pinned.use_caches_in(folder);
  if (!driver.env.contains("OPENCL_LAYERS"))
    pinned.environment.erase(pinned.pin.layered ? layers_variable : "OPENCL_LAYERS");
  // Some loaders load every driver whatever they are told, and one's crash would be blamed on all.
  use_own_loader(pinned.environment);
  return pinned;
}

template <class T>
Result<T> Clinic::errand(const char* program, Lines words, const Environment& environment) {
  const fs::path file = scratch_.scratch() / "answer.json";
  fs::remove(file);
  words.insert(words.begin(), {own_file(fs::path("libexec/clrig") / program), file});
  Crew crew(hang_after_);
  if (auto failed = conclude(crew, crew.start({std::move(words), environment}))) return {.failed = failed};
  return {decode<T>(Json::parse(read_file(file).value_or("")))};
}

Result<Library> Clinic::open_library(const std::string& name, const Environment& environment) {
  return errand<Library>("clrig-inspect", {"library", name}, with_own_caches(environment));
}

Result<Requests> Clinic::ask_loader(const Environment& environment) {
  return errand<Requests>("clrig-ask-loader", {}, with_own_caches(environment));
}

Result<Offer> Clinic::take_offer(Lines libraries, const Environment& environment, Language language) {
  libraries.insert(libraries.begin(), "offer");
  return errand<Offer>("clrig-inspect", in_language(language, std::move(libraries)), environment);
}

Result<Library> Clinic::open_library_late(const std::string& name, const Environment& environment,
                                          Language language) {
  return errand<Library>("clrig-inspect", in_language(language, {"late", name}), environment);
}

Result<GpuCensus> Clinic::count_gpus() {
  return errand<GpuCensus>("clrig-inspect", {"gpus"}, own_environment());
}

Result<std::vector<GpuSample>> Clinic::sample_gpus(Lines devices) {
  devices.insert(devices.begin(), "sample");
  return errand<std::vector<GpuSample>>("clrig-inspect", std::move(devices), own_environment());
}

Result<Listing> Clinic::list_devices(const PinnedDriver& driver) const {
  Crew crew(hang_after_);
  Participant& worker = crew.start({{plain_worker()}, driver.environment});
  auto listing = crew.ask<Listing>(worker, ListDevices{driver.pin});
  return {std::move(listing), conclude(crew, worker)};
}

std::optional<Failed> Clinic::run_kernel(const PinnedDriver& driver, const std::string& device) const {
  Crew crew(hang_after_);
  Participant& worker = crew.start({{plain_worker()}, driver.environment});
  crew.ask<Ready>(worker, Prepare{driver.pin, device, lightest_work()});
  return conclude(crew, worker);
}

}  // namespace clrig::doctor

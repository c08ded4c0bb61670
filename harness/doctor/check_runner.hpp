// Runs each check of `clrig doctor` in a fresh process, under the watchdog. That process has ended when the
// call returns.
#pragma once

#include "harness/doctor/facts.hpp"
#include "harness/drivers/pinning.hpp"
#include "harness/process/process_set.hpp"

namespace clrig::doctor {

// Both may be present, since a process may answer and then fail.
template <class T>
struct CheckResult {
  std::optional<T> answer;
  std::optional<Failed> failed;
};

class CheckRunner {
 public:
  explicit CheckRunner(Seconds hang_after) : hang_after_(hang_after) {}

  [[nodiscard]] Seconds hang_after() const { return hang_after_; }
  // Makes an empty folder that lasts as long as this object.
  fs::path new_folder();
  // Removes the folders, and waits for that for up to the hang limit.
  void close() { scratch_.dismiss(hang_after_); }
  // Points the environment at private kernel caches instead of the user's.
  Environment with_own_caches(Environment environment);
  // Pins the driver apart from other drivers, the host's loader, and the user's layers and caches.
  PinnedDriver isolate(const Driver& driver);

  CheckResult<Library> open_library(const std::string& name, const Environment& environment);
  // The driver libraries that the ICD loader tries to open.
  CheckResult<Requests> ask_loader(const Environment& environment);
  // The platforms that the loader offers a program. A program in C++ has the host's libstdc++ loaded first.
  CheckResult<Offer> take_offer(Lines libraries, const Environment& environment,
                                Language language = Language::c);
  // Opens the library after listing platforms, when the other drivers' libraries are already loaded.
  CheckResult<Library> open_library_late(const std::string& name, const Environment& environment,
                                         Language language);
  CheckResult<GpuList> count_gpus();
  // This avoids GpuMonitor, whose worker needs a working loader on the host.
  CheckResult<std::vector<GpuSample>> sample_gpus(Lines devices);

  [[nodiscard]] CheckResult<Listing> list_devices(const PinnedDriver& driver) const;
  // Builds and runs one small kernel, and checks its result.
  [[nodiscard]] std::optional<Failed> run_kernel(const PinnedDriver& driver, const std::string& device) const;

 private:
  template <class T>
  CheckResult<T> run_check(const char* program, Lines words, const Environment& environment);

  Seconds hang_after_;
  // It removes the folders even if clrig is killed.
  Supervisor scratch_;
  int folders_ = 0;
};

}  // namespace clrig::doctor

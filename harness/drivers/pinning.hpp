#pragma once

#include "harness/model/driver.hpp"
#include "harness/protocol/messages.hpp"

namespace clrig {

// An environment in which either ICD loader offers one driver and no other, with a private kernel cache.
struct PinnedDriver {
  Pin pin;
  Environment environment;
  Driver driver;

  // For warming the cache and checking the device's health, which are about the real driver.
  [[nodiscard]] PinnedDriver without_faults() const;
  // With clrig's layer above any that the driver has, and a loader that supports layers.
  [[nodiscard]] PinnedDriver with_layer() const;
  // Makes empty kernel caches in that folder, and uses those.
  void use_caches_in(const fs::path& folder);
  // For a worker that loads the host's libstdc++: makes that the driver's own, if it brings a newer one.
  // `folder` is made.
  void use_its_cpp_runtime(const fs::path& folder);
  // Has the loader offer that driver too, and adds those of its variables that this one lacks. `folder` is
  // made.
  void offer_too(const PinnedDriver& other, const fs::path& folder);
  [[nodiscard]] bool is_in_cache(const fs::path& file) const;
  // The same driver, with only `variables` beside its own, and so with no private cache. `folder` is made.
  [[nodiscard]] PinnedDriver with_environment(Environment variables, const fs::path& folder) const;
};

// `folder` is made, and holds the driver's vendors folder and caches. Throws UsageError.
PinnedDriver pin_driver(const Driver& driver, const fs::path& folder);

// For a worker that loads no driver. It links the ICD loader all the same.
Environment unpinned_environment();
// One in which the loader offers no driver at all. `folder` is made.
Environment driverless_environment(const fs::path& folder);

// Puts the ICD loader that clrig carries before the host's.
void use_own_loader(Environment& environment);
// Removes the variables that move a kernel cache away from its default place.
void forget_caches(Environment& environment);

}  // namespace clrig

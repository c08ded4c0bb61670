// Finds the processes that use a GPU, from the fdinfo that the kernel's gpu/drm-usage-stats describes.
#pragma once

#include <map>

#include "harness/os/system.hpp"
#include "harness/protocol/devices.hpp"

namespace clrig {

// Empty if the folder cannot be read.
std::vector<fs::path> entries_in(const fs::path& folder);

class DrmClients {
 public:
  DrmClients(const std::string& pci_address, const fs::path& proc);

  // False if some process's descriptors could not be read, as another account's cannot.
  [[nodiscard]] bool is_complete() const { return is_complete_; }
  // The processes that hold memory through the GPU. One that has merely opened it is no user.
  [[nodiscard]] std::vector<GpuUser> users() const;
  // How busy these clients keep the busiest kind of engine, over the next twentieth of a second.
  [[nodiscard]] std::optional<double> measure_busy_percent() const;

 private:
  struct Client {
    unsigned pid = 0;
    fs::path fdinfo;
  };

  // By drm-client-id, since several descriptors may be one client.
  std::map<double, Client> clients_;
  bool is_complete_ = true;
};

}  // namespace clrig

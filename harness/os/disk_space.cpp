#include "harness/os/disk_space.hpp"

#include <fmt/format.h>

namespace clrig {

void rule_out_full_disk(const fs::path& folder) {
  if (const auto lack = lack_of_disk_space(folder)) {
    throw std::runtime_error(fmt::format(
        "the temporary folder {} {}, so a failure may not be the driver's; make room there, or set {}",
        folder.string(), *lack, temporary_variable));
  }
}

}  // namespace clrig

#include "harness/protocol/devices.hpp"

#include "harness/util/words.hpp"

namespace clrig {
namespace {

// As in "NAME (radeonsi, navi21, LLVM 15.0.6, DRM 3.49, 6.1.0-18-amd64)". Releases differ in the order, and
// in which parts they have. They also rename chips.
std::string without_mesa_versions(std::string_view name) {
  const auto open = name.rfind(" (");
  if (open == std::string_view::npos || !name.ends_with(')')) return std::string(name);
  std::string chip;
  bool has_version = false;
  for (std::string part : split(name.substr(open + 2, name.size() - open - 3), ',')) {
    part.erase(0, part.find_first_not_of(' '));
    has_version = has_version || part.starts_with("LLVM ") || part.starts_with("DRM ");
    if (!has_version && chip.empty() && part != "radeonsi" && part != "ACO") chip = part;
  }
  return has_version ? board_model(name.substr(0, open), lower_case(chip)) : std::string(name);
}

}  // namespace

std::string board_model(std::string_view board, std::string_view chip) {
  if (board.empty()) return std::string(chip);
  if (chip.empty() || board.find_first_of("0123456789") != std::string_view::npos) return std::string(board);
  return std::string(board) + " (" + std::string(chip) + ')';
}

std::string stable_model(std::string_view name) {
  // "gfx90a:sramecc+:xnack-", or in older releases "gfx906+sram-ecc".
  if (name.starts_with("gfx")) return std::string(name.substr(0, name.find_first_of(":+")));
  // "zink Vulkan 1.3(NAME)".
  if (const auto open = name.find('('); name.starts_with("zink Vulkan ") && open != std::string_view::npos)
    return "zink " + std::string(name.substr(open));
  // Where Intel's driver knows no product name, the id is all that tells its GPUs apart.
  if (const auto id = name.rfind(" [0x"); name.starts_with("Intel") && id != std::string_view::npos)
    return std::string(name.substr(0, id) == "Intel(R) Graphics" ? name : name.substr(0, id));
  return without_mesa_versions(name);
}

std::string model_without_mig(const std::string& model) {
  return model.substr(0, model.find(" MIG "));
}

bool selects(const std::string& selector, const Device& device) {
  if (selector == "cpu" || selector == "gpu") return device.type == selector;
  return selector == device.id || selector == device.id + ".0" ||
         contains(lower_case(device.name), lower_case(selector)) ||
         contains(lower_case(device.model), lower_case(selector));
}

}  // namespace clrig

#include "harness/gate/stored_runs.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <sha2.h>

#include <algorithm>
#include <array>
#include <random>

#include "harness/os/files.hpp"
#include "harness/protocol/json.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/text.hpp"

namespace clrig::gate {
namespace {

constexpr const char* mode_file = "gate-mode";
constexpr std::size_t key_length = 16;

// In the pattern, # is a digit.
bool matches(const std::string& name, std::string_view pattern) {
  return std::ranges::equal(name, pattern, [](unsigned char letter, unsigned char wanted) {
    return wanted == '#' ? std::isdigit(letter) != 0 : letter == wanted;
  });
}

std::string name_for_now() {
  const auto now = std::chrono::system_clock::now();
  const auto second = std::chrono::floor<std::chrono::seconds>(now);
  return fmt::format("{:%Y%m%dT%H%M%S}.{:09}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(second)),
                     std::chrono::nanoseconds(now - second).count());
}

// A temporary folder, which is removed with its contents when it goes out of scope.
class HiddenFolder {
 public:
  explicit HiddenFolder(const fs::path& parent) {
    // Not mkdtemp, whose mode would keep another user who shares the baseline from removing it.
    do {
      path_ = parent / fmt::format(".incoming-clrig.{:06x}", std::random_device{}() % 0x1000000U);
    } while (!fs::create_directory(path_));
  }
  HiddenFolder(const HiddenFolder&) = delete;
  HiddenFolder& operator=(const HiddenFolder&) = delete;
  ~HiddenFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] fs::path run() const { return path_ / "run"; }

 private:
  fs::path path_;
};

// Removes the temporary folders that cancelled jobs left. A recent one is kept, since a gate may still be
// using it.
void remove_hidden_folders(const fs::path& plan_folder) {
  std::error_code error;
  for (const fs::path& folder : folders_in(plan_folder)) {
    if (::fnmatch(".incoming-clrig.??????", folder.filename().c_str(), 0) != 0 || fs::is_symlink(folder))
      continue;
    const auto written = fs::last_write_time(folder, error);
    if (!error && fs::file_time_type::clock::now() - written > std::chrono::hours(1))
      fs::remove_all(folder, error);
  }
}

}  // namespace

// The text that is hashed must not change, or a plan's runs would move to another folder. It is these two
// members as run.json indents them, without a command's folder, which moves with the checkout, or the names
// of its secrets.
std::string key_of(const Plan& plan) {
  Json cases = encode(plan.cases);
  for (Json& one : cases) {
    for (const char* member : {"folder", "secrets"}) {
      if (one["command"].is_object()) one["command"].erase(member);
    }
  }
  std::string text;
  for (const auto& line :
       split(fmt::format("\"devices\": {}\n\"cases\": {}", dump(encode(plan.devices), 2), dump(cases, 2)),
             '\n'))
    text += "    " + line + '\n';
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
  SHA256Data(reinterpret_cast<const std::uint8_t*>(text.data()), text.size(), digest.data());
  return {digest.data(), key_length};
}

bool is_key(const std::string& name) {
  return name.size() == key_length && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::vector<fs::path> folders_in(const fs::path& folder) {
  std::vector<fs::path> folders;
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  // A link that leads nowhere may be to a disk that is not mounted.
  if (std::error_code ignored;
      error && (error != std::errc::no_such_file_or_directory || fs::is_symlink(folder, ignored)))
    throw std::runtime_error(
        fmt::format("cannot read the baseline in {}: {}", folder.string(), error.message()));
  for (const auto& entry : entries) {
    if (entry.is_directory(error)) folders.push_back(entry.path());
  }
  std::ranges::sort(folders);
  return folders;
}

std::vector<StoredRun> runs_in(const fs::path& plan_folder) {
  std::vector<StoredRun> runs;
  for (const fs::path& folder : folders_in(plan_folder)) {
    const std::string name = folder.filename();
    const bool stored_by_gate = matches(name, "########T######.#########Z") && !fs::is_symlink(folder);
    const bool may_be_run = !can_access(folder, Access::execute) || fs::exists(folder / manifest_file) ||
                            fs::exists(folder / journal_file);
    if (name.starts_with('.') || (!stored_by_gate && !may_be_run)) continue;
    const std::string mode = stored_by_gate ? read_file(folder / mode_file).value_or("") : "";
    runs.push_back({folder, stored_by_gate, from_name<BaselineMode>(trim(mode))});
  }
  return runs;
}

void store_run(const fs::path& run, const fs::path& plan_folder, BaselineMode mode) {
  fs::create_directories(plan_folder);
  remove_hidden_folders(plan_folder);
  const HiddenFolder hidden(plan_folder);
  fs::copy(run, hidden.run(), fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  fs::remove(hidden.run() / report_file);
  // The copies are on the disk before the runs that they replace are deleted.
  for (const char* file : {manifest_file, journal_file})
    replace_file(hidden.run() / file, read_input(run / file));
  replace_file(hidden.run() / mode_file, fmt::format("{}\n", name_of(mode)));
  fs::rename(hidden.run(), plan_folder / name_for_now());
}

void delete_run(const StoredRun& run) {
  const HiddenFolder hidden(run.path.parent_path());
  std::error_code error;
  fs::rename(run.path, hidden.run(), error);
  // Another gate may have deleted it.
  if (error && error != std::errc::no_such_file_or_directory)
    throw std::system_error(error, "cannot delete " + run.path.string());
}

}  // namespace clrig::gate

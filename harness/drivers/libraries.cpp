#include "harness/drivers/libraries.hpp"

#include <algorithm>
#include <array>

#include "harness/os/files.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

fs::path only_icd_under(const fs::path& folder) {
  for (const char* place : {"", "etc/OpenCL/vendors", "share/OpenCL/vendors", "vendors"}) {
    const auto files = icd_files_in(folder / place);
    if (files.size() == 1) return files[0];
    if (files.empty()) continue;
    throw UsageError("{} holds {} drivers; give one of these instead: {}", folder.string(), files.size(),
                     join(map_to_vector(files, [](const fs::path& file) { return file.string(); })));
  }
  throw UsageError(
      folder.string() +
      " has no .icd file, in itself or in etc/OpenCL/vendors; give the driver's library instead");
}

fs::path library_named_in(const fs::path& icd, const Environment& env) {
  // Reading a pipe might never end.
  if (std::error_code ignored; fs::is_other(icd, ignored)) throw UsageError(icd.string() + " is not a file");
  const std::string name(trim(split(read_input(icd), '\n')[0]));
  if (name.empty()) throw UsageError(icd.string() + " is empty; it should name a library");
  Environment environment = env;
  environment.merge(own_environment());
  const auto library =
      !fs::path(name).has_parent_path() ? find_library(name, environment) : icd.parent_path() / name;
  if (library && is_native_library(*library)) return *library;
  if (const auto hidden = hidden_character_in(name)) {
    throw UsageError("{} has {}, so it names no library; write it again as plain text without that character",
                     icd.string(), *hidden);
  }
  throw UsageError("{} names {}, which is missing or is not a library for this machine", icd.string(), name);
}

}  // namespace

std::optional<std::string> hidden_character_in(std::string_view line) {
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff")) return "the byte-order mark of UTF-16";
  constexpr auto hidden = std::to_array<std::pair<std::string_view, const char*>>({
      {"\ufeff", "a byte-order mark (U+FEFF)"},
      {"\u00a0", "a no-break space (U+00A0)"},
      {"\u200b", "a zero-width space (U+200B)"},
      {"\u200e", "a left-to-right mark (U+200E)"},
      {"\u2060", "a word joiner (U+2060)"},
  });
  for (const auto& [bytes, name] : hidden) {
    if (contains(line, bytes)) return name;
  }
  return std::nullopt;
}

std::vector<fs::path> icd_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".icd") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

fs::path library_of(const Driver& driver) {
  const fs::path path = driver.path;
  std::error_code error;
  const auto status = fs::status(path, error);
  if (error) throw UsageError("{}: {}", driver.path, error.message());
  if (fs::is_directory(status)) return fs::canonical(library_named_in(only_icd_under(path), driver.env));
  if (path.extension() == ".icd") return fs::canonical(library_named_in(path, driver.env));
  if (is_native_library(path)) return fs::canonical(path);
  throw UsageError(driver.path + " is not an .icd file, a vendors folder, an install prefix or a library");
}

fs::path identity_of(const Driver& driver) try { return library_of(driver); } catch (const UsageError&) {
  return driver.path;
}

fs::path located(const std::string& name) {
  if (fs::path(name).has_parent_path()) return fs::absolute(name);
  return find_library(name, own_environment()).value_or(name);
}

}  // namespace clrig

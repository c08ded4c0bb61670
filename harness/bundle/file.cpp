#include "harness/bundle/file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "harness/bundle/archive.hpp"
#include "harness/bundle/privacy.hpp"
#include "harness/bundle/summary.hpp"
#include "harness/os/files.hpp"
#include "harness/protocol/bounded_json.hpp"
#include "harness/util/errors.hpp"

namespace clrig::bundle {
namespace {

// The folder inside the archive. It does not take the file's own name, which may be private.
constexpr const char* folder = "clrig-bundle/";
constexpr const char* description_file = "bundle.json";

Bundle to_bundle(const std::string& text) {
  if (text.size() > 4 << 20) throw DecodeError("", "it is too large");
  const Json json = parse_within_limits(text, {.objects = 20'000, .keys = 1000});
  if (const int format = json.contains("format") ? decode<int>(json["format"], "format") : 0;
      format > bundle_format) {
    throw DecodeError(
        "", fmt::format("format {} is from a newer clrig; this one reads up to {}", format, bundle_format));
  }
  auto bundle = decode<Bundle>(json);
  if (bundle.format < 1) throw DecodeError("format", "must be at least 1");
  if (bundle.signature.empty()) throw DecodeError("signature", "is empty");
  if (bundle.rate.hits == 0 || bundle.rate.hits > bundle.rate.tries)
    throw DecodeError("rate", "is not that of a fault that was seen");
  if (!bundle.what && bundle.example.scenario != discovery_scenario) throw DecodeError("case", "is missing");
  if (bundle.example.devices.empty()) bundle.example.devices.push_back({bundle.example.device});
  bundle.emulated = bundle.emulated || bundle.example.emulated || !bundle.driver.inject.empty();
  return bundle;
}

}  // namespace

void check_free(const fs::path& path) {
  if (!path.has_filename()) throw UsageError("--out needs the name of a file, such as fault.tar.gz");
  if (std::error_code ignored; fs::exists(fs::symlink_status(path, ignored)))
    throw UsageError("{} already exists; remove it, or choose another --out", path.string());
  if (const fs::path parent = fs::absolute(path).parent_path() / ""; !can_access(parent, Access::write))
    throw UsageError("--out: cannot write in {}: {}", parent.string(), std::strerror(errno));
}

Bundle write_bundle(const fs::path& path, BundleContents contents, Private known) {
  contents = redacted(std::move(contents), std::move(known));
  const Bundle& bundle = contents.bundle;
  Files files;
  const auto add = [&](const std::string& name, std::string text) { files[folder + name] = std::move(text); };
  add(description_file, dump(encode(bundle), 2) + '\n');
  add("summary.md", summary_of(contents));
  if (bundle.what) add("plan.toml", plan_text(bundle, *bundle.what));
  for (const auto& [name, text] : contents.evidence) add("evidence/" + name, text);
  for (const auto& [name, text] : contents.reproducers) add("reproducers/" + name, text);
  if (!fits_in_archive(files)) {
    throw std::runtime_error(
        R"(the reproducers are too large for a bundle; "clrig diff" writes them to a folder that you can send)");
  }
  const std::string bytes = pack(files);
  check_free(path);
  replace_file(path, bytes, contents.reproducers.empty() ? std::nullopt : std::optional(owner_only));
  return bundle;
}

OpenedBundle read_bundle(const fs::path& path) try {
  const Files files = unpack(path);
  OpenedBundle opened;
  // bundle.json may be in any folder, since the sender may have unpacked the bundle and packed it again.
  std::vector<const std::string*> descriptions;
  for (const auto& [name, text] : files) {
    opened.files.push_back(name);
    if (fs::path(name).filename() == description_file) descriptions.push_back(&text);
  }
  if (descriptions.size() != 1) {
    throw UsageError(R"({} is not a bundle: it has {} {}; "clrig bundle" makes one)", path.string(),
                     descriptions.empty() ? "no" : "more than one", description_file);
  }
  opened.bundle = to_bundle(*descriptions[0]);
  return opened;
} catch (const Json::exception& error) {
  const std::string_view message = error.what();
  throw UsageError("{}: {}: not JSON:{}", path.string(), description_file,
                   message.substr(message.find(']') + 1, 200));
} catch (const DecodeError& error) {
  throw UsageError("{}: {}: {}", path.string(), description_file, error.what());
}

}  // namespace clrig::bundle

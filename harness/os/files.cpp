#include "harness/os/files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/wildcards.hpp"

namespace clrig {

void cannot_read(const fs::path& path, const std::string& cause) {
  throw UsageError("cannot read " + path.string() + ": " + cause);
}

std::string read_input(const fs::path& path) {
  auto text = read_file(path);
  if (!text) cannot_read(path, std::strerror(errno));
  return std::move(*text);
}

void replace_file(const fs::path& path, std::string_view content, std::optional<fs::perms> permissions) {
  replace_file_by(path, [&](const Descriptor& file) { write_all(file, content, path); }, permissions);
}

void replace_file_by(const fs::path& path, const std::function<void(const Descriptor&)>& write,
                     std::optional<fs::perms> permissions) {
  // Follows symbolic links, so that a link is not replaced by a file.
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  if (!permissions && fs::exists(target)) permissions = fs::status(target).permissions();
  // A file that already has this name may be the user's.
  fs::path partial = target.string() + ".partial";
  while (fs::exists(fs::symlink_status(partial))) partial += '+';
  const Descriptor file = create_file(partial, permissions);
  try {
    if (permissions) fs::permissions(partial, *permissions);
    write(file);
    sync_file(file, partial);
    rename_file(partial, target);
  } catch (...) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw;
  }
  sync_folder(target.parent_path());
}

void write_output(const fs::path& path, std::string_view content) {
  if (fs::exists(path) && (!fs::is_regular_file(path) || path.string().starts_with("/dev/"))) {
    write_all(open_file(path, O_WRONLY | O_APPEND), content, path);
    return;
  }
  fs::create_directories(fs::absolute(path).parent_path());
  replace_file(path, content);
}

Descriptor open_to_append(const fs::path& path) {
  return open_file(path, O_WRONLY | O_CREAT | O_APPEND);
}

fs::path own_file(const fs::path& relative) {
  static const fs::path root = own_program().parent_path().parent_path();
  fs::path path = (root / relative).make_preferred();
  if (!fs::exists(path)) {
    throw std::runtime_error(path.string() +
                             " is missing; clrig needs the whole folder that it was installed in");
  }
  return path;
}

std::vector<fs::path> files_matching(const fs::path& folder, const std::string& pattern) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    const fs::path name = entry->path().lexically_relative(folder);
    if (std::error_code ignored;
        entry->is_regular_file(ignored) &&
        (name == pattern || matches_wildcards(pattern, name.generic_string(), {.is_path = true})))
      files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

fs::path helper_program(const std::string& name) {
  return own_file("libexec/clrig/" + name + program_suffix);
}

std::optional<std::string> value_in(const fs::path& file, std::string_view key, char separator) {
  for (const auto& line : split(read_file(file).value_or(""), '\n')) {
    const auto at = line.find(separator);
    if (at == std::string::npos || trim(std::string_view(line).substr(0, at)) != key) continue;
    std::string value(trim(std::string_view(line).substr(at + 1)));
    std::erase(value, '"');
    return value;
  }
  return std::nullopt;
}

}  // namespace clrig

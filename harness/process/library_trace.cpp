#include "harness/process/library_trace.hpp"

namespace clrig {

LibraryTrace::LibraryTrace(fs::path stem, Environment& environment) : stem_(std::move(stem)) {
  environment["LD_DEBUG"] = "files";
  environment["LD_DEBUG_OUTPUT"] = stem_.string();
}

std::vector<std::string> LibraryTrace::libraries_of(int pid) const {
  const std::string mark = std::to_string(pid) + ":\tcalling init: ";
  std::vector<std::string> libraries;
  for (const auto& line : split(read_file(stem_.string() + '.' + std::to_string(pid)).value_or(""), '\n')) {
    const auto at = line.find(mark);
    if (at == std::string::npos) continue;
    const fs::path path = line.substr(at + mark.size());
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    if (!path.empty()) libraries.push_back((error ? path : real).string());
  }
  return libraries;
}

}  // namespace clrig

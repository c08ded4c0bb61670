// Reads and writes the types of cluster_state.hpp as JSON files.
#pragma once

#include "harness/os/files.hpp"
#include "harness/protocol/json.hpp"
#include "harness/util/errors.hpp"

namespace clrig {

// Throws UsageError.
template <class T>
T read_stored(const fs::path& file) try {
  return decode<T>(Json::parse(read_input(file)));
} catch (const Json::exception&) {
  throw UsageError(file.string() + ": not JSON");
} catch (const DecodeError& error) {
  throw UsageError(file.string() + ": " + error.what());
}

void store(const fs::path& file, const auto& value) {
  replace_file(file, dump(encode(value)) + '\n');
}

}  // namespace clrig

// Lets a source file add itself to a list, so that no other file needs to name it.
#pragma once

#include <vector>

namespace clrig {

// Each static object of this type adds an Entry, made of its arguments, before main() runs.
template <class Entry>
struct Register {
  explicit Register(auto... members) noexcept { entries().push_back(Entry{members...}); }

  static std::vector<Entry>& entries() {
    static std::vector<Entry> all;
    return all;
  }
};

}  // namespace clrig

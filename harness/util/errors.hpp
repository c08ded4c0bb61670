// Exit statuses, and the exceptions that end a command. Any other exception means that clrig could not do the
// job.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>

namespace clrig {

enum class Exit : std::uint8_t { ok = 0, finding = 1, usage = 2, unable = 3, undecided = 4 };

// Combines two statuses: `finding` outranks `usage`, then `unable`, then `undecided`, then `ok`.
constexpr Exit most_severe(Exit one, Exit other) {
  return one == Exit::ok || (other != Exit::ok && other < one) ? other : one;
}

// Bad usage or input. The message names the place, the cause and the next step.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  template <class... Values>
    requires(sizeof...(Values) > 0)
  explicit UsageError(fmt::format_string<Values...> format, Values&&... values)
      : std::runtime_error(fmt::format(format, std::forward<Values>(values)...)) {}
};

inline Exit status_of(const std::exception& error) {
  return dynamic_cast<const UsageError*>(&error) != nullptr ? Exit::usage : Exit::unable;
}

// Not a std::exception, so that nothing that handles errors can swallow it.
struct Interrupted {
  int signal;
};

}  // namespace clrig

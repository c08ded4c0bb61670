// The exceptions with which a worker reports a failure.
#pragma once

#include <fmt/format.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "harness/protocol/outcome.hpp"

namespace clrig {

// Ends a worker with an outcome other than pass. Any other exception is a harness-error.
class WorkFailed : public std::runtime_error {
 public:
  WorkFailed(Outcome outcome, const std::string& message) : std::runtime_error(message), outcome_(outcome) {}
  // `check` is a string literal that tells this kind of the outcome from others in a signature.
  WorkFailed(Outcome outcome, const char* check, const std::string& message)
      : std::runtime_error(message), outcome_(outcome), check_(check) {}
  // An api-error. `call` is a string literal.
  WorkFailed(const char* call, int code, const std::string& message)
      : std::runtime_error(message), outcome_(Outcome::api_error), call_(call), code_(code) {}

  [[nodiscard]] Outcome outcome() const { return outcome_; }
  // May be null.
  [[nodiscard]] const char* check() const { return check_; }
  // Null unless a call failed.
  [[nodiscard]] const char* call() const { return call_; }
  [[nodiscard]] int code() const { return code_; }

 private:
  Outcome outcome_;
  const char* check_ = nullptr;
  const char* call_ = nullptr;
  int code_ = 0;
};

// These make a WorkFailed whose message is formatted as by fmt::format.
template <class... Values>
WorkFailed unsupported(fmt::format_string<Values...> format, Values&&... values) {
  return {Outcome::unsupported, fmt::format(format, std::forward<Values>(values)...)};
}

template <class... Values>
WorkFailed wrong_result(fmt::format_string<Values...> format, Values&&... values) {
  return {Outcome::wrong_result, fmt::format(format, std::forward<Values>(values)...)};
}

template <class... Values>
WorkFailed fallback(const char* check, fmt::format_string<Values...> format, Values&&... values) {
  return {Outcome::fallback, check, fmt::format(format, std::forward<Values>(values)...)};
}

// The same as WorkFailed for a failure of the user's program, whose phase and call are not the worker's.
class UserProgramFailed : public std::runtime_error {
 public:
  UserProgramFailed(Outcome outcome, Failure failure)
      : std::runtime_error(failure.message),
        outcome_(outcome),
        failure_(std::make_shared<Failure>(std::move(failure))) {}

  [[nodiscard]] Outcome outcome() const { return outcome_; }
  [[nodiscard]] const Failure& failure() const { return *failure_; }

 private:
  Outcome outcome_;
  // Shared, since copying an exception must not throw.
  std::shared_ptr<const Failure> failure_;
};

}  // namespace clrig

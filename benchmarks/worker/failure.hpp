#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "harness/protocol/outcome.hpp"

namespace clrig {

// Ends a worker with an outcome other than pass. Any other exception is a harness-error.
class WorkFailed : public std::runtime_error {
 public:
  WorkFailed(Outcome outcome, const std::string& message) : std::runtime_error(message), outcome_(outcome) {}
  // An api-error. `call` is a string literal.
  WorkFailed(const char* call, int code, const std::string& message)
      : std::runtime_error(message), outcome_(Outcome::api_error), call_(call), code_(code) {}

  [[nodiscard]] Outcome outcome() const { return outcome_; }
  // Null unless a call failed.
  [[nodiscard]] const char* call() const { return call_; }
  [[nodiscard]] int code() const { return code_; }

 private:
  Outcome outcome_;
  const char* call_ = nullptr;
  int code_ = 0;
};

}  // namespace clrig

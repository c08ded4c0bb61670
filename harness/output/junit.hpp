// JUnit's XML, as CI services read it.
#pragma once

#include <map>
#include <string>

namespace clrig {

class JUnit {
 public:
  struct Result {
    // "failure", "error" or "skipped"; empty for a pass.
    std::string element;
    std::string message;
    std::string type;
    std::string output;
  };

  void add(const std::string& group, const std::string& name, double seconds, const Result& result);
  [[nodiscard]] std::string document() const;

 private:
  std::string cases_;
  int tests_ = 0;
  std::map<std::string, int> elements_{{"failure", 0}, {"error", 0}, {"skipped", 0}};
};

}  // namespace clrig

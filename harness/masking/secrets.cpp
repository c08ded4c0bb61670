#include "harness/masking/secrets.hpp"

#include "harness/masking/secret_names.hpp"
#include "harness/os/environment.hpp"
#include "harness/util/errors.hpp"

namespace clrig::masking {

SecretSet& known_secrets() {
  static SecretSet known = [] {
    SecretSet own;
    own.add_variables(own_environment());
    return own;
  }();
  return known;
}

std::string masked(Text text) {
  return known_secrets().masked(text);
}

Environment masked_variables(const Environment& variables) {
  known_secrets().add_variables(variables);
  return known_secrets().masked(variables);
}

Driver with_secrets(Driver driver) {
  for (auto& [name, value] : driver.env) {
    if (!has_secret_mark(value)) continue;
    const auto given = environment_variable(name.c_str());
    if (!given || has_secret_mark(*given)) {
      throw UsageError(
          R"(driver "{0}" has the placeholder {1} in place of a value for {2}; set {2} in the environment, or add the driver with it)",
          driver.name, secret_mark, name);
    }
    value = *given;
  }
  known_secrets().add_variables(driver.env);
  return driver;
}

}  // namespace clrig::masking

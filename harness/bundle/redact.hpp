// Takes what is private out of text, and leaves a mark such as <user> in its place.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "harness/masking/secret_set.hpp"

namespace clrig::bundle {

inline constexpr std::string_view home_mark = "<home>";
inline constexpr std::string_view host_mark = "<host>";
inline constexpr std::string_view user_mark = "<user>";

// Whether something was removed from it.
bool has_mark(std::string_view text);

struct Private {
  std::set<std::string> users;
  std::set<std::string> homes;
  std::set<std::string> hosts;
  masking::SecretSet secrets;
  // Of the stack, so that four numbers which are one of them are not taken for an address.
  std::set<std::string> versions;

  // From paths such as /home/NAME, since a run does not record who made it.
  void learn_homes(std::string_view text);
  // As a run does, and also any long run of letters and digits, since a bundle goes to strangers.
  void learn_secrets(const Environment& variables);
};

class Redactor {
 public:
  explicit Redactor(Private known);

  std::string text(std::string text);
  // For the name or version of a product, which a host is often called after. Every name counts as common,
  // and no numbers as an address.
  std::string product(std::string text);
  Environment variables(const Environment& variables);

  // What it has removed so far, in words that give nothing away.
  [[nodiscard]] std::vector<std::string> removed() const;

 private:
  void remove_secrets(std::string& text);
  void remove_uuids(std::string& text);
  void remove_addresses(std::string& text);
  void remove_names(std::string& text, bool all_common);

  masking::SecretSet secrets_;
  std::set<std::string> versions_;
  // Longest first, since one may be part of another.
  std::vector<std::string> homes_;
  std::vector<std::string> hosts_;
  std::vector<std::string> users_;
  // Numbered, so that two devices stay apart.
  std::map<std::string, std::size_t> uuids_;
  std::set<std::string_view> marks_;
};

}  // namespace clrig::bundle

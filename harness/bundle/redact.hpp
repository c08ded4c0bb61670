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

// Whether the text has a mark where something was removed.
bool has_mark(std::string_view text);

struct Private {
  std::set<std::string> users;
  std::set<std::string> homes;
  std::set<std::string> hosts;
  masking::SecretSet secrets;
  // The software's version strings, so that a version such as 1.2.3.4 is not taken for an address.
  std::set<std::string> versions;

  // Learns users and homes from paths such as /home/NAME, since a run does not record who made it.
  void learn_homes(std::string_view text);
  // Finds secrets as a run does, and also any long string of letters and digits, since a bundle
  // goes to strangers.
  void learn_secrets(const Environment& variables);
};

class Redactor {
 public:
  explicit Redactor(Private known);

  std::string text(std::string text);
  // Redacts a product's name or version. Hosts are often called after products, so a name is removed only
  // where it is plainly used as one. Numbers are never taken for an address.
  std::string product(std::string text);
  Environment variables(const Environment& variables);

  // The kinds of thing removed so far, such as "host names".
  [[nodiscard]] std::vector<std::string> removed() const;

 private:
  void remove_secrets_and_uuids(std::string& text);
  void remove_names(std::string& text, bool all_common);

  masking::SecretSet secrets_;
  std::set<std::string> versions_;
  // Longest first, since one may be part of another.
  std::vector<std::string> homes_;
  std::vector<std::string> hosts_;
  std::vector<std::string> users_;
  // Each UUID gets a number, so that two devices can still be told apart.
  std::map<std::string, std::size_t> uuids_;
  std::set<std::string_view> marks_;
};

}  // namespace clrig::bundle

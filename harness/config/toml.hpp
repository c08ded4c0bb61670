// Reading the user's TOML files, with errors that name the line. All of these throw UsageError.
#pragma once

#include <toml++/toml.h>

#include <map>
#include <string>
#include <vector>

#include "harness/os/system.hpp"

namespace clrig {

class TomlFile {
 public:
  explicit TomlFile(const fs::path& path);
  // The path is only for messages.
  TomlFile(const fs::path& path, std::string_view text);

  [[nodiscard]] const toml::table& table() const { return table_; }
  // Returns a string, number or boolean as text. A number with a point is returned as written, since a
  // program's argument 7.10 is not 7.1.
  [[nodiscard]] std::string scalar_of(const toml::node& node, std::string_view key) const;
  // Accepts true or false, bare or as text in any letter case.
  [[nodiscard]] bool flag_of(const toml::node& node, std::string_view key) const;

 private:
  // The text with one byte for each character, since toml++ counts columns in characters.
  std::string columns_;
  std::vector<std::size_t> line_starts_;
  toml::table table_;
};

// A table whose keys clrig defines. Each may be written in any letter case, but only once.
class Keys {
 public:
  struct Entry {
    std::string place;
    const toml::node* value;
  };

  explicit Keys(const toml::table& table);

  // `owner` names the table in the message, such as "a plan".
  void reject_unknown(const std::vector<std::string>& known, const std::string& owner) const;
  // Null if there is none.
  [[nodiscard]] const toml::node* get(const std::string& key) const;
  // The map's keys are in lower case.
  [[nodiscard]] const std::map<std::string, Entry>& entries() const { return entries_; }

 private:
  std::map<std::string, Entry> entries_;
};

std::string text_of(const toml::node& node, std::string_view key);

// "plan.toml:7"
std::string place_of(const toml::source_region& source);

// Where a line, counted from 1, begins; the end of the text if it has fewer lines.
std::size_t offset_of_line(std::string_view text, std::size_t line);

// The items of a list, or else the one value.
std::vector<const toml::node*> items_of(const toml::node& node);

// Whether it is a list spaced as [1,5, 2,5], whose author may have meant 1.5 and 2.5.
bool looks_like_decimal_commas(const toml::node& node);

}  // namespace clrig

#include "harness/trace/build_options.hpp"

#include <array>

#include "harness/trace/records.hpp"
#include "harness/util/words.hpp"

namespace clrig::trace {
namespace {

constexpr std::string_view spaces = " \t\n\r\f\v";

Words split_at_spaces(std::string_view text, bool respects_quotes) {
  Words words(1);
  bool is_quoted = false;
  for (const char letter : text) {
    if (letter == '"' && respects_quotes) is_quoted = !is_quoted;
    if (is_quoted || !contains(spaces, letter)) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

bool is_harmless(const std::string& option) {
  constexpr std::array<std::string_view, 8> prefixes{"-cl-", "-W",   "-O",        "-nv-",
                                                     "-ze-", "-std", "-spir-std", "-fno-"};
  constexpr std::array<std::string_view, 8> whole{"-w",
                                                  "-g",
                                                  "-create-library",
                                                  "-x spir",
                                                  "-x clc++",
                                                  "-enable-link-options",
                                                  "-ffast-math",
                                                  "-gline-tables-only"};
  if (option.starts_with("-D") || option.starts_with("-U")) return true;
  if (option.starts_with("-I")) return option_value(option) == header_folder;
  return contains(whole, option) ||
         (starts_with_any(option, prefixes) && option.find_first_of("/,\"") == std::string::npos);
}

}  // namespace

Words split_options(std::string_view options) {
  constexpr std::array<std::string_view, 4> with_value{"-D", "-I", "-U", "-x"};
  Words joined;
  for (const std::string& word : split_at_spaces(options, true)) {
    if (!joined.empty() && contains(with_value, joined.back())) {
      joined.back() += ' ' + word;
    } else {
      joined.push_back(word);
    }
  }
  return joined;
}

std::string option_value(const std::string& option) {
  std::string value = option.substr(option.size() > 2 && option[2] == ' ' ? 3 : 2);
  std::erase(value, '"');
  return value;
}

std::optional<std::string> unsafe_option(std::string_view options) {
  for (const std::string& option : split_options(options)) {
    if (!is_harmless(option)) return option;
    // Some drivers ignore quotes, and so would find further options inside a definition.
    const Words pieces = split_at_spaces(option_value(option), false);
    for (std::size_t i = 1; i < pieces.size(); ++i) {
      const std::string& piece = pieces[i];
      const bool is_option = piece.size() > 1 && piece[0] == '-' && (piece[1] > '9' || piece[1] == '-');
      if (is_option || piece[0] == '@') return piece;
    }
  }
  return std::nullopt;
}

std::string plain_file_name(std::string_view path) {
  std::string name(path.substr(path.find_last_of('/') + 1, 100));
  for (char& letter : name) {
    if (!is_ascii_alphanumeric(letter) && letter != '.' && letter != '-') letter = '_';
  }
  if (name.empty() || name[0] == '.') name.replace(0, 1, "_");
  return name;
}

}  // namespace clrig::trace

#include "harness/masking/detect.hpp"

#include <algorithm>

#include "harness/masking/secret_names.hpp"
#include "harness/util/text.hpp"

namespace clrig::masking {
namespace {

using namespace std::string_view_literals;

// Without this limit, a long line without spaces would be searched to its end once for each colon in it.
constexpr std::size_t longest_word = 8192;
// A word that has this many letters and digits in a row was not chosen by a person.
constexpr std::size_t random_length = 16;
constexpr Text word_ends = " \t\r\n\0\x1b"sv;

// The name whose value begins here, or nothing: NAME=VALUE, --name VALUE, "name": VALUE or Name: VALUE.
Text label_of(TextCursor cursor) {
  if (contains(word_ends, cursor.at(0)) || cursor.at(0) == '=') return "";
  const Text lead = cursor.lead();
  const bool spaced = lead.size() < without_colour(cursor.before).size();
  if (!lead.ends_with('=') && !lead.ends_with(':')) {
    const Text flag = spaced && cursor.at(0) != '-' ? trailing_name(lead) : "";
    return flag.starts_with('-') ? flag : "";
  }
  const Text left = without_colour(without_trailing(lead.substr(0, lead.size() - 1), " "));
  const Text unquoted = without_trailing(left, R"("'\)");
  const Text name = trailing_name(unquoted);
  if (unquoted.size() < left.size()) return name;
  // In "NAME= word" the value is empty.
  if (lead.ends_with('=')) return spaced && left.size() + 1 == lead.size() ? "" : name;
  const bool is_short = TextCursor{"", cursor.rest.substr(0, random_length)}.until(word_ends) < random_length;
  // Messages have colons too: "unexpected token: x", "Running pass: y", "/etc/passwd: no such file".
  const bool prose =
      (is_short && is_among(lower_case(name), "auth key keys license pass pat token tokens")) ||
      contains(name, '.') || unquoted.substr(0, unquoted.size() - name.size()).ends_with('/');
  return spaced && !prose ? name : "";
}

Span quoted_value(TextCursor cursor) {
  const char quote = cursor.at(0);
  if (quote != '"' && quote != '\'') return {};
  for (std::size_t end = 1; cursor.at(end) != '\n'; end += cursor.at(end) == '\\' ? 2U : 1U) {
    if (cursor.at(end) == quote) return {1, end};
  }
  return {};
}

// The functions below return a span of cursor.rest, which is empty if no secret begins there.

Span labelled_secret(TextCursor cursor) {
  Text label = label_of(cursor);
  if (label.empty()) return {};
  const Text before_label =
      cursor.before.substr(0, static_cast<std::size_t>(label.data() - cursor.before.data()));
  const bool in_query = before_label.ends_with('?') || before_label.ends_with('&');
  // A signed URL gives access as a token does.
  if (in_query && (label == "sig" || ends_with_lower(label, "signature"))) label = "token";
  if (!may_name_secret(label)) return {};

  Span value = quoted_value(cursor);
  if (value.end == 0) {
    // These headers have several words, as in "Basic ...".
    const bool header = ends_with_lower(label, "authorization") || ends_with_lower(label, "cookie");
    Text word = cursor.rest.substr(0, cursor.until(header ? "\r\n\0"sv : word_ends));
    if (in_query) word = word.substr(0, word.find_first_of("&\"'"));
    if (header && (before_label.ends_with('"') || before_label.ends_with('\'')))
      word = word.substr(0, word.find(before_label.back()));
    if (header && is_reference(word.substr(word.rfind(' ') + 1))) return {};
    value.end = without_trailing(word, R"(,;"')").size();
  }
  return is_secret(label, value.in(cursor.rest)) ? value : Span{};
}

// USER:PASSWORD or TOKEN before an @ and a host. People leave @ and / in passwords unescaped.
Span login_at(TextCursor cursor) {
  const bool in_url = cursor.follows("://");
  if (!in_url && (is_in_name(cursor.previous()) || cursor.previous() == ':')) return {};
  const std::size_t user = leading(cursor.rest, is_in_name).size();
  if (!in_url && (user == 0 || cursor.at(user) != ':')) return {};
  Text word = cursor.rest.substr(0, longest_word);
  word = word.substr(0, word.find_first_of(" \t\n\"\0"sv));
  word = word.substr(0, word.find("://"));
  const auto end = word.rfind('@');
  if (end == Text::npos || word.find('/') < word.find_first_of(":@")) return {};
  const Text login = word.substr(0, end);
  const auto colon = login.find(':');
  // As in ssh://git@host.
  if (colon == Text::npos) return {0, login.size() >= random_length ? end : 0};
  const Text password = login.substr(colon + 1);
  if (password.empty() || has_secret_mark(login) || (password.starts_with('$') && is_reference(password)))
    return {};
  // A port and a path, as in http://host:8080/a@b.
  if (const auto slash = password.find('/');
      slash != Text::npos && consists_of(password.substr(0, slash), digits))
    return {};
  if (in_url) return {0, end};
  // Stacks have "ns::f@plt" and "libc.so.6:memcpy@GLIBC_2.14", images "name:tag@sha256:...", and video modes
  // "1920:1080@60".
  const Text host = leading(word.substr(end + 1), is_in_name);
  const bool other = cursor.at(user + 1) == ':' || is_among(host, "plt sha256") || contains(host, '_') ||
                     consists_of(host, digits);
  return {0, other ? 0 : end};
}

Span bearer_token(TextCursor cursor) {
  if (!cursor.follows("bearer ")) return {};
  const Text word = cursor.rest.substr(0, cursor.until(" \t\r\n\"'\0"sv));
  return {0, is_secret("token", word) ? word.size() : 0};
}

Span private_key(TextCursor cursor) {
  if (!cursor.rest.starts_with("-----BEGIN ") || cursor.rest.substr(0, 48).find("PRIVATE KEY") == Text::npos)
    return {};
  const auto last_line = cursor.rest.find("-----END ");
  const auto dashes = last_line == Text::npos ? last_line : cursor.rest.find("-----", last_line + 5);
  return {0, dashes == Text::npos ? cursor.rest.size() : dashes + 5};
}

bool has_random_run(Text word) {
  std::size_t run = 0;
  return std::ranges::any_of(word, [&](char letter) {
    run = is_alphanumeric(letter) ? run + 1 : 0;
    return run >= random_length;
  });
}

Span service_token(TextCursor cursor) {
  static const auto distinct = split(
      "dckr_pat_ gho_ ghp_ ghr_ ghs_ ghu_ github_pat_ glcbt- gldt- glpat- glptt- glrt- nvapi- pypi-AgE "
      "rk_live_ sk-ant- sk-proj- sk_live_ sk_test_ xapp- xoxa- xoxb- xoxp- xoxs- ya29.",
      ' ');
  // Ordinary names begin with these too: hf_model_cache, ASIA_PACIFIC.
  static const auto ambiguous = split("AIza AKIA ASIA eyJ hf_ hvs. npm_ sk-", ' ');
  const bool is_distinct = starts_with_any(cursor.rest, distinct);
  if (!is_distinct && !starts_with_any(cursor.rest, ambiguous)) return {};
  const Text word = without_trailing(leading(cursor.rest.substr(0, longest_word), is_in_name), ".");
  const bool is_token =
      is_distinct ? word.size() >= random_length : word.size() >= 20 && has_random_run(word);
  return {0, is_token ? word.size() : 0};
}

Span secret_at(TextCursor cursor) {
  if (is_alphanumeric(cursor.previous())) return {};
  for (const auto find : {private_key, labelled_secret, login_at, bearer_token, service_token}) {
    if (const Span found = find(cursor); found.end > 0) return found;
  }
  return {};
}

}  // namespace

Spans evident_secrets(Text text) {
  Spans spans;
  for (std::size_t at = 0; at < text.size();) {
    const Span found = secret_at({text.substr(0, at), text.substr(at)});
    if (found.end > 0) spans.push_back({at + found.begin, at + found.end});
    at += std::max<std::size_t>(found.end, 1);
  }
  return spans;
}

Spans evident_secrets_in_argument(Text previous, Text argument) {
  const bool is_flag = argument.starts_with("--") || (argument.starts_with('-') && argument.size() == 2);
  if (previous.starts_with('-') && leading(previous, is_in_name) == previous && !is_flag &&
      is_secret(previous, argument))
    return {{0, argument.size()}};
  // curl's USER:PASSWORD.
  if (const auto colon = argument.find(':'); (previous == "-u" || previous == "--user") &&
                                             colon != Text::npos &&
                                             is_secret("token", argument.substr(colon + 1)))
    return {{colon + 1, argument.size()}};
  // After "sh -c", the word "TOKEN=x ./job" is a script, and the value ends at the space.
  const Text name = leading(argument, is_in_name);
  const bool is_script = previous.starts_with('-') && previous.ends_with('c') && previous.size() <= 4;
  if (!is_script && argument.substr(name.size()).starts_with('=') &&
      is_secret(name, argument.substr(name.size() + 1)))
    return {{name.size() + 1, argument.size()}};
  return evident_secrets(argument);
}

}  // namespace clrig::masking

#include "harness/bundle/redact.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>

#include "harness/bundle/addresses.hpp"
#include "harness/masking/secret_names.hpp"
#include "harness/util/words.hpp"

namespace clrig::bundle {
namespace {

using namespace masking;

constexpr Text address_mark = "<address>";
constexpr Text uuid_mark = "<uuid-";
constexpr Text hex_digits = "0123456789abcdefABCDEF";
// Each mark, and the kind of thing that it replaces.
constexpr std::array<std::pair<Text, const char*>, 6> mark_kinds{{{host_mark, "host names"},
                                                                  {user_mark, "user names"},
                                                                  {home_mark, "home folders"},
                                                                  {uuid_mark, "UUIDs"},
                                                                  {address_mark, "network addresses"},
                                                                  {secret_mark, "secrets"}}};

void put_marks(std::string& text, const std::function<std::size_t(TextCursor)>& length_at, Text mark,
               std::set<Text>& used) {
  replace(text, length_at, [&](Text /*found*/) { return std::string(*used.insert(mark).first); });
}

// Treats long random-looking strings as secrets, except in paths, which hold harmless digests.
void add_random_runs(Text value, SecretSet& secrets) {
  for (Text rest = value.starts_with('/') ? "" : value; !rest.empty();) {
    const Text run = leading(rest, is_alphanumeric);
    if (run.size() >= 20 && run.find_first_of(digits) != Text::npos && !consists_of(run, digits))
      secrets.add(run);
    rest.remove_prefix(std::max<std::size_t>(run.size(), 1));
  }
}

// Whether the name is also an ordinary word or number, such as "vm" or "gpu".
bool is_common(const std::string& name) {
  return name.size() < 3 || is_common_word(name) ||
         (name.size() < distinctive_length && consists_of(name, digits));
}

// The length of the domain that starts `length` characters on, or zero. A single label is likelier
// a file suffix.
std::size_t domain_after(TextCursor cursor, std::size_t length) {
  if (cursor.at(length) != '.') return 0;
  const Text domain = without_trailing(leading(cursor.rest.substr(length), is_in_name), ".");
  return std::ranges::count(domain, '.') >= 2 && is_letter(domain.back()) ? domain.size() : 0;
}

bool is_used_as_name(TextCursor cursor, const std::string& name) {
  const char next = cursor.at(name.size());
  // Open MPI begins its lines with [host:pid].
  if (next == '@' || (cursor.previous() == '[' && next == ':')) return true;
  const Text lead = cursor.lead();
  const bool ends = !is_in_name(next == '.' ? cursor.at(name.size() + 1) : next);
  // "on gpu" and "/dev/gpu" name nobody.
  if (!is_common_word(name) && ends && (cursor.previous() == '/' || lower_case(trailing_name(lead)) == "on"))
    return true;
  return any_of_words("/home/ /users/ \\users\\ ~ @",
                      [&](const std::string& start) { return cursor.follows(start); }) ||
         any_of_words("user user= user: host host= host: name= hostname: username: node node:",
                      [&](const std::string& label) { return ends_with_lower(lead, label); });
}

bool begins_with(TextCursor cursor, const std::string& small) {
  return std::tolower(static_cast<unsigned char>(cursor.at(0))) == static_cast<unsigned char>(small[0]) &&
         lower_case(cursor.rest.substr(0, small.size())) == small;
}

bool is_whole_word(TextCursor cursor, const std::string& name) {
  return !is_alphanumeric(cursor.previous()) && !is_alphanumeric(cursor.at(name.size()));
}

// `name` is in lower case.
std::size_t name_at(TextCursor cursor, const std::string& name, bool all_common) {
  if (!begins_with(cursor, name)) return 0;
  if (all_common || is_common(name))
    return is_whole_word(cursor, name) && is_used_as_name(cursor, name) ? name.size() : 0;
  if (name.size() >= distinctive_length) return name.size();
  // Names such as "ada" and "c001" also occur inside hexadecimal numbers.
  if (consists_of(name, hex_digits)) return is_whole_word(cursor, name) ? name.size() : 0;
  return !is_letter(cursor.previous()) && !is_letter(cursor.at(name.size())) ? name.size() : 0;
}

// Includes any domain that follows, which shows even a common word to be a host's name.
std::size_t host_at(TextCursor cursor, const std::string& name, bool all_common) {
  if (!begins_with(cursor, name)) return 0;
  const std::size_t domain = domain_after(cursor, name.size());
  const bool named = (domain > 0 && !is_in_name(cursor.previous())) || name_at(cursor, name, all_common) > 0;
  return named ? name.size() + domain : 0;
}

std::size_t home_at(TextCursor cursor, const std::string& home) {
  // Compilers write -I/home/name, so a letter may come before a path.
  const bool starts = !is_in_name(cursor.previous()) || cursor.follows("-i") || cursor.follows("-l");
  if (!starts || !cursor.rest.starts_with(home)) return 0;
  const bool ends = !is_in_name(cursor.at(home.size())) ||
                    (cursor.at(home.size()) == '.' && !is_in_name(cursor.at(home.size() + 1)));
  return ends ? home.size() : 0;
}

// NVIDIA's tools also accept the first group of a UUID alone.
std::size_t uuid_at(TextCursor cursor) {
  constexpr Text form = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  if (is_alphanumeric(cursor.previous())) return 0;
  std::size_t length = 0;
  while (length < form.size() &&
         (form[length] == '-' ? cursor.at(length) == '-' : hex_digits.find(cursor.at(length)) != Text::npos))
    ++length;
  return length == form.size() || (length >= 8 && cursor.follows("gpu-")) ? length : 0;
}

std::vector<std::string> longest_first(const std::set<std::string>& words) {
  std::vector<std::string> sorted(words.begin(), words.end());
  std::erase(sorted, "");
  std::ranges::stable_sort(sorted, std::greater{}, &std::string::size);
  return sorted;
}

}  // namespace

bool has_mark(Text text) {
  return std::ranges::any_of(mark_kinds,
                             [&](const auto& kind) { return text.find(kind.first) != Text::npos; });
}

void Private::learn_homes(Text text) {
  for (const Text parent : {"/home/", "/Users/", "/users/"}) {
    for (auto at = text.find(parent); at != Text::npos; at = text.find(parent, at + 1)) {
      const Text name = without_trailing(leading(text.substr(at + parent.size()), is_in_name), ".");
      // The homes that the service scenario makes have only hidden folders in them.
      if (name.empty() || name.starts_with('.')) continue;
      users.emplace(name);
      homes.insert(fmt::format("{}{}", parent, name));
    }
  }
  // A profile on Windows may have spaces in its name, and JSON doubles the backslashes.
  for (const Text parent : {"\\Users\\", "\\users\\"}) {
    for (auto at = text.find(parent); at != Text::npos; at = text.find(parent, at + 1)) {
      Text rest = text.substr(at + parent.size());
      rest.remove_prefix(rest.starts_with('\\') ? 1 : 0);
      const auto end = rest.find_first_of("\\/:;\"\n");
      const bool is_folder = end != Text::npos && rest[end] == '\\';
      users.emplace(is_folder ? rest.substr(0, end) : without_trailing(leading(rest, is_in_name), "."));
    }
  }
}

void Private::learn_secrets(const Environment& variables) {
  secrets.add_variables(variables);
  for (const auto& variable : variables) add_random_runs(variable.second, secrets);
}

Redactor::Redactor(Private known) : secrets_(std::move(known.secrets)), versions_(std::move(known.versions)) {
  std::set<std::string> homes;
  for (const auto& given : known.homes) {
    const std::string home(without_trailing(given, "/"));
    // Services and containers use these as homes, and they name no one.
    if (home.starts_with('/') && !is_among(home, "/bin /dev /home /opt /tmp /usr /usr/sbin /var"))
      homes.insert(home);
  }
  homes_ = longest_first(homes);

  std::set<std::string> hosts;
  for (const auto& host : known.hosts) {
    const auto dot = host.find('.');
    hosts.insert(lower_case(host));
    if (dot == Text::npos || !is_letter(host[0])) continue;
    hosts.insert({lower_case(host.substr(0, dot)), lower_case(host.substr(dot + 1))});
  }
  hosts_ = longest_first(hosts);

  std::set<std::string> users;
  for (const auto& user : known.users) {
    if (!consists_of(user, digits)) users.insert(lower_case(user));
  }
  users_ = longest_first(users);
}

void Redactor::remove_secrets_and_uuids(std::string& text) {
  text = secrets_.masked(text);
  if (has_secret_mark(text)) marks_.insert(secret_mark);
  replace(text, uuid_at, [&](Text uuid) {
    marks_.insert(uuid_mark);
    const auto entry = uuids_.try_emplace(lower_case(uuid.substr(0, 8)), uuids_.size() + 1).first;
    return fmt::format("{}{}>", uuid_mark, entry->second);
  });
}

void Redactor::remove_names(std::string& text, bool all_common) {
  for (const auto& home : homes_)
    put_marks(text, [&](TextCursor cursor) { return home_at(cursor, home); }, home_mark, marks_);
  for (const auto& host : hosts_)
    put_marks(text, [&](TextCursor cursor) { return host_at(cursor, host, all_common); }, host_mark, marks_);
  for (const auto& user : users_)
    put_marks(text, [&](TextCursor cursor) { return name_at(cursor, user, all_common); }, user_mark, marks_);
}

std::string Redactor::text(std::string text) {
  for (const Text mark : {host_mark, user_mark}) {
    if (text == mark) return std::string(*marks_.insert(mark).first);
  }
  remove_secrets_and_uuids(text);
  put_marks(text, [&](TextCursor cursor) { return address_at(cursor, versions_); }, address_mark, marks_);
  remove_names(text, false);
  return text;
}

std::string Redactor::product(std::string text) {
  remove_secrets_and_uuids(text);
  remove_names(text, true);
  return text;
}

Environment Redactor::variables(const Environment& variables) {
  Environment kept;
  for (const auto& [name, value] : secrets_.masked(variables)) {
    // Name and value are redacted together, so that the root in USER=root is recognised as a name.
    const std::string line = text(fmt::format("{}={}", name, value));
    const auto equals = line.find('=');
    kept[line.substr(0, equals)] = equals == Text::npos ? secret_mark : line.substr(equals + 1);
  }
  return kept;
}

std::vector<std::string> Redactor::removed() const {
  std::vector<std::string> found;
  for (const auto& [mark, kind] : mark_kinds) {
    if (marks_.contains(mark)) found.emplace_back(kind);
  }
  return found;
}

}  // namespace clrig::bundle

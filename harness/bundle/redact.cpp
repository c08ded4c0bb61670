#include "harness/bundle/redact.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>

#include "harness/support/text.hpp"

namespace clrig::bundle {
namespace {

using Text = std::string_view;

constexpr Text secret_mark = "<secret>";
constexpr Text uuid_mark = "<uuid-";
// Text this long does not turn up by chance, even inside a word.
constexpr std::size_t unmistakable = 8;
// Or a long line without spaces would be searched once for each colon in it.
constexpr std::size_t longest_login = 2048;

constexpr Text digits = "0123456789";
constexpr Text hex_digits = "0123456789abcdefABCDEF";

// Words that hosts and users are often called, and that evidence uses for other things.
constexpr Text common_words =
    "abort admin amd app arm bin build builder cache cl clrig cluster compute conda context cpu crash cuda "
    "data debian default dev device disabled docker driver enabled error etc exit false fedora gl gpu guest "
    "hang home host intel kernel lib linux llvm local localdomain localhost login main master max memory "
    "mesa "
    "min mpi nobody node none null nvidia off opencl opt pocl process root run runner secret server service "
    "share src system test thread tmp true ubuntu user usr uuid var work worker yes";

bool any_of_words(Text words, const std::function<bool(const std::string&)>& holds) {
  return std::ranges::any_of(split(words, ' '), holds);
}

bool is_among(Text word, Text words) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

bool is_alphanumeric(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

bool is_letter(char letter) {
  return std::isalpha(static_cast<unsigned char>(letter)) != 0;
}

bool is_in_name(char letter) {
  return is_alphanumeric(letter) || letter == '_' || letter == '-' || letter == '.';
}

bool consists_of(Text text, Text letters) {
  return text.find_first_not_of(letters) == Text::npos;
}

// The longest start of the text whose letters all pass.
Text leading(Text text, bool (*passes)(char)) {
  return {text.begin(), std::ranges::find_if_not(text, passes)};
}

// The longest end of the text that could be a name.
Text trailing_name(Text text) {
  std::size_t start = text.size();
  while (start > 0 && is_in_name(text[start - 1])) --start;
  return text.substr(start);
}

Text without_trailing(Text text, Text letters) {
  return text.substr(0, text.find_last_not_of(letters) + 1);
}

// Without the terminal's colour codes at its end, raw or as programs escape them.
Text without_colour(Text text) {
  while (text.ends_with('m') || text.ends_with('K')) {
    const Text start = without_trailing(text.substr(0, text.size() - 1), "0123456789;");
    const std::array<Text, 4> openings{"\x1b[", R"(\x1b[)", R"(\033[)", R"(\u001b[)"};
    const auto* opening = std::ranges::find_if(openings, [&](Text one) { return start.ends_with(one); });
    if (opening == openings.end()) break;
    text = start.substr(0, start.size() - opening->size());
  }
  return text;
}

bool ends_with_small(Text text, Text small) {
  return text.size() >= small.size() && lower_case(text.substr(text.size() - small.size())) == small;
}

// A place in some text.
struct Spot {
  Text before;
  Text rest;

  // A colour code parts words as a space does.
  [[nodiscard]] char previous() const {
    if (before.empty()) return '\n';
    return without_colour(before).size() < before.size() ? ' ' : before.back();
  }
  [[nodiscard]] char at(std::size_t offset) const { return offset < rest.size() ? rest[offset] : '\n'; }
  [[nodiscard]] bool follows(Text small) const { return ends_with_small(without_colour(before), small); }
  // What comes before the spaces that come before it.
  [[nodiscard]] Text lead() const { return without_colour(without_trailing(without_colour(before), " \t")); }
  [[nodiscard]] std::size_t until(Text ends) const { return std::min(rest.find_first_of(ends), rest.size()); }
};

// `length_at` says how much to replace at a spot, or zero. `mark_for` gets what is replaced.
void replace(std::string& text, const std::function<std::size_t(Spot)>& length_at,
             const std::function<std::string(Text)>& mark_for) {
  const Text whole = text;
  std::string result;
  for (std::size_t at = 0; at < whole.size();) {
    const std::size_t length = length_at({whole.substr(0, at), whole.substr(at)});
    result += length > 0 ? mark_for(whole.substr(at, length)) : whole.substr(at, 1);
    at += std::max<std::size_t>(length, 1);
  }
  text = std::move(result);
}

void replace(std::string& text, const std::function<std::size_t(Spot)>& length_at, Text mark,
             std::set<Text>& used) {
  replace(text, length_at, [&](Text /*found*/) { return std::string(*used.insert(mark).first); });
}

bool is_secret_name(Text variable) {
  std::string name = lower_case(variable);
  std::ranges::replace(name, '-', '_');
  const auto has = [&](const std::string& part) { return name.find(part) != Text::npos; };
  const auto is_telling = [](const std::string& word) {
    const auto is_ending = [&](const std::string& ending) { return word.ends_with(ending); };
    return is_among(word, "auth authorization cookie dsn jwt license pat pw webhook") ||
           (any_of_words("key keys pass pwd", is_ending) &&
            !is_among(word, "bypass compass hotkey hotkeys monkey multipass oldpwd"));
  };
  return any_of_words("apikey accesskey credential passphrase passw privatekey secret token", has) ||
         (name != "pwd" && std::ranges::any_of(split(name, '_'), is_telling));
}

// The name whose value begins here, or nothing: NAME=VALUE, --name VALUE, "name": VALUE or Name: VALUE.
Text label_of(Spot spot) {
  if (std::isspace(static_cast<unsigned char>(spot.at(0))) != 0 || spot.at(0) == '=') return "";
  const Text lead = spot.lead();
  const bool spaced = lead.size() < spot.before.size();
  if (!lead.ends_with('=') && !lead.ends_with(':')) {
    const Text flag = spaced && spot.at(0) != '-' ? trailing_name(lead) : "";
    return flag.starts_with('-') ? flag : "";
  }
  const Text left = without_colour(without_trailing(lead.substr(0, lead.size() - 1), " "));
  const Text unquoted = without_trailing(left, R"("'\)");
  const Text name = trailing_name(unquoted);
  if (unquoted.size() < left.size()) return name;
  // In "NAME= word" the value is empty.
  if (lead.ends_with('=')) return spaced && left.size() + 1 == lead.size() ? "" : name;
  // Messages have colons too: "unexpected token: x", "Running pass: y", "/etc/passwd: no such file".
  const bool prose = is_among(lower_case(name), "auth key keys license pass pat token tokens") ||
                     name.find('.') != Text::npos ||
                     unquoted.substr(0, unquoted.size() - name.size()).ends_with('/');
  return spaced && !prose ? name : "";
}

// Of the value that a secret's name introduces.
std::size_t labelled_secret(Spot spot) {
  const Text label = label_of(spot);
  if (label.empty() || !is_secret_name(label)) return 0;
  if (const char quote = spot.at(0); quote == '"' || quote == '\'') {
    for (std::size_t end = 1; spot.at(end) != '\n'; end += spot.at(end) == '\\' ? 2U : 1U) {
      if (spot.at(end) == quote) return end + 1;
    }
  }
  // These headers have several words, as in "Basic ...".
  const bool header = ends_with_small(label, "authorization") || ends_with_small(label, "cookie");
  return spot.until(header ? "\r\n" : " \t\n");
}

// Of USER:PASSWORD or TOKEN before an @ and a host. People leave @ and / in passwords unescaped.
std::size_t login_at(Spot spot) {
  const bool in_url = spot.follows("://");
  if (!in_url && (is_in_name(spot.previous()) || spot.previous() == ':')) return 0;
  const std::size_t user = leading(spot.rest, is_in_name).size();
  if (!in_url && (user == 0 || spot.at(user) != ':')) return 0;
  Text word = spot.rest.substr(0, longest_login);
  word = word.substr(0, word.find_first_of(" \t\n\""));
  word = word.substr(0, word.find("://"));
  const auto end = word.rfind('@');
  if (end == Text::npos || word.find('/') < word.find_first_of(":@")) return 0;
  if (in_url) return end;
  // Stacks have "ns::f@plt" and "libc.so.6:memcpy@GLIBC_2.14", and images "name:tag@sha256:...".
  const Text host = leading(word.substr(end + 1), is_in_name);
  const bool symbol =
      spot.at(user + 1) == ':' || is_among(host, "plt sha256") || host.find('_') != Text::npos;
  return host.empty() || symbol ? 0 : end;
}

// Of a secret that shows itself by its form, whoever's environment it came from.
std::size_t evident_secret(Spot spot) {
  if (is_alphanumeric(spot.previous())) return 0;
  if (const std::size_t length = labelled_secret(spot)) return length;
  if (const std::size_t length = login_at(spot)) return length;
  if (spot.follows("bearer ")) return spot.until(" \t\n\"'");
  if (spot.rest.starts_with("-----BEGIN ")) return std::min(spot.rest.find("-----END "), spot.rest.size());
  static const auto prefixes =
      split("ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xoxb- xoxp- sk- sk_live_ hf_ AKIA ASIA AIza eyJ", ' ');
  if (std::ranges::none_of(prefixes, [&](const auto& prefix) { return spot.rest.starts_with(prefix); }))
    return 0;
  const std::size_t length = leading(spot.rest, is_in_name).size();
  return length >= 20 ? length : 0;
}

// The parts of a value that look like secrets. Paths hold long digests that are none.
std::vector<std::string> secrets_in(const std::string& value) {
  const auto random_run = [&](Spot spot) -> std::size_t {
    if (is_alphanumeric(spot.previous()) || value.starts_with('/')) return 0;
    const Text run = leading(spot.rest, is_alphanumeric);
    const bool mixed = run.find_first_of(digits) != Text::npos && !consists_of(run, digits);
    return run.size() >= 20 && mixed ? run.size() : 0;
  };
  std::vector<std::string> found;
  std::string copy = value;
  replace(
      copy, [&](Spot spot) { return std::max(evident_secret(spot), random_run(spot)); },
      [&](Text secret) { return found.emplace_back(secret); });
  return found;
}

// HF_TOKEN_PATH=/usr/lib says where a secret is, and is none.
bool is_existing_path(const std::string& text) {
  std::error_code ignored;
  return text.starts_with('/') && fs::exists(text, ignored);
}

std::size_t known_secret(Spot spot, Text secret) {
  // Output is kept by its tail, which may begin inside a secret.
  for (Text tail = secret; spot.before.empty() && tail.size() >= unmistakable; tail.remove_prefix(1)) {
    if (spot.rest.starts_with(tail)) return tail.size();
  }
  if (!spot.rest.starts_with(secret)) return 0;
  const bool alone = !is_alphanumeric(spot.previous()) && !is_alphanumeric(spot.at(secret.size()));
  return alone || secret.size() >= unmistakable ? secret.size() : 0;
}

// Whether the word could be anything else: "vm", "gpu", or a number.
bool is_common(const std::string& name) {
  return name.size() < 3 || is_among(name, common_words) ||
         (name.size() < unmistakable && consists_of(name, digits));
}

// Of the domain that follows so many letters, or zero. One label alone is more likely a file's ending.
std::size_t domain_after(Spot spot, std::size_t length) {
  if (spot.at(length) != '.') return 0;
  const Text domain = without_trailing(leading(spot.rest.substr(length), is_in_name), ".");
  return std::ranges::count(domain, '.') >= 2 && is_letter(domain.back()) ? domain.size() : 0;
}

bool is_used_as_name(Spot spot, const std::string& name) {
  const char next = spot.at(name.size());
  // Open MPI begins its lines with [host:pid].
  if (next == '@' || (spot.previous() == '[' && next == ':')) return true;
  const Text lead = spot.lead();
  const bool ends = !is_in_name(next == '.' ? spot.at(name.size() + 1) : next);
  // "on gpu" and "/dev/gpu" name nobody.
  if (!is_among(name, common_words) && ends &&
      (spot.previous() == '/' || lower_case(trailing_name(lead)) == "on"))
    return true;
  return any_of_words("/home/ /users/ ~ @", [&](const std::string& start) { return spot.follows(start); }) ||
         any_of_words("user user= user: host host= host: name= hostname: username: node node:",
                      [&](const std::string& label) { return ends_with_small(lead, label); });
}

bool begins_with(Spot spot, const std::string& small) {
  return std::tolower(static_cast<unsigned char>(spot.at(0))) == static_cast<unsigned char>(small[0]) &&
         lower_case(spot.rest.substr(0, small.size())) == small;
}

bool is_whole_word(Spot spot, const std::string& name) {
  return !is_alphanumeric(spot.previous()) && !is_alphanumeric(spot.at(name.size()));
}

// `name` is in small letters.
std::size_t name_at(Spot spot, const std::string& name, bool all_common) {
  if (!begins_with(spot, name)) return 0;
  if (all_common || is_common(name))
    return is_whole_word(spot, name) && is_used_as_name(spot, name) ? name.size() : 0;
  if (name.size() >= unmistakable) return name.size();
  // Such as "ada" and "c001", which turn up inside addresses.
  if (consists_of(name, hex_digits)) return is_whole_word(spot, name) ? name.size() : 0;
  return !is_letter(spot.previous()) && !is_letter(spot.at(name.size())) ? name.size() : 0;
}

// With the domain, if one follows, which shows even a common word to be a host's name.
std::size_t host_at(Spot spot, const std::string& name, bool all_common) {
  if (!begins_with(spot, name)) return 0;
  const std::size_t domain = domain_after(spot, name.size());
  const bool named = (domain > 0 && !is_in_name(spot.previous())) || name_at(spot, name, all_common) > 0;
  return named ? name.size() + domain : 0;
}

std::size_t home_at(Spot spot, const std::string& home) {
  // Compilers write -I/home/name, so a letter may come before a path.
  const bool starts = !is_in_name(spot.previous()) || spot.follows("-i") || spot.follows("-l");
  if (!starts || !spot.rest.starts_with(home)) return 0;
  const bool ends = !is_in_name(spot.at(home.size())) ||
                    (spot.at(home.size()) == '.' && !is_in_name(spot.at(home.size() + 1)));
  return ends ? home.size() : 0;
}

// NVIDIA's tools also take the first group alone.
std::size_t uuid_at(Spot spot) {
  constexpr Text form = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  if (is_alphanumeric(spot.previous())) return 0;
  std::size_t length = 0;
  while (length < form.size() &&
         (form[length] == '-' ? spot.at(length) == '-' : hex_digits.find(spot.at(length)) != Text::npos))
    ++length;
  return length == form.size() || (length >= 8 && spot.follows("gpu-")) ? length : 0;
}

std::vector<std::string> longest_first(const std::set<std::string>& words) {
  std::vector<std::string> sorted(words.begin(), words.end());
  std::erase(sorted, "");
  std::ranges::stable_sort(sorted, std::greater{}, &std::string::size);
  return sorted;
}

}  // namespace

bool has_mark(Text text) {
  return std::ranges::any_of(std::vector{home_mark, host_mark, user_mark, secret_mark, uuid_mark},
                             [&](Text mark) { return text.find(mark) != Text::npos; });
}

void Private::learn_homes(Text text) {
  for (const Text parent : {"/home/", "/Users/", "/users/"}) {
    for (auto at = text.find(parent); at != Text::npos; at = text.find(parent, at + 1)) {
      Text name = leading(text.substr(at + parent.size()), is_in_name);
      while (name.ends_with('.')) name.remove_suffix(1);
      // The homes that the service scenario makes have only hidden folders in them.
      if (name.empty() || name.starts_with('.')) continue;
      users.emplace(name);
      homes.insert(fmt::format("{}{}", parent, name));
    }
  }
}

void Private::learn_secrets(const Environment& variables) {
  for (const auto& [name, value] : variables) {
    auto found = secrets_in(value);
    if (is_secret_name(name)) found.push_back(value);
    for (const auto& secret : found) {
      // A key's lines and a login's password may each turn up alone.
      auto parts = split(secret, '\n');
      std::ranges::copy(split(secret, ':'), std::back_inserter(parts));
      std::erase_if(parts, [](const std::string& part) { return part.size() < unmistakable; });
      parts.push_back(secret);
      std::ranges::remove_copy_if(parts, std::inserter(secrets, secrets.end()), is_existing_path);
    }
  }
}

Redactor::Redactor(Private known) {
  // A flag such as USE_AUTH=1 is no secret, and its value is everywhere.
  std::erase_if(known.secrets, [](const std::string& secret) {
    return secret.size() < 4 || is_among(lower_case(secret), common_words) ||
           (secret.size() < 6 && consists_of(secret, digits));
  });
  secrets_ = longest_first(known.secrets);

  std::set<std::string> homes;
  for (std::string home : known.homes) {
    while (home.ends_with('/')) home.pop_back();
    // Services and containers have such homes.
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

void Redactor::remove_secrets(std::string& text) {
  for (const auto& secret : secrets_)
    replace(text, [&](Spot spot) { return known_secret(spot, secret); }, secret_mark, marks_);
  replace(text, evident_secret, secret_mark, marks_);
}

void Redactor::remove_uuids(std::string& text) {
  replace(text, uuid_at, [&](Text uuid) {
    marks_.insert(uuid_mark);
    const auto entry = uuids_.try_emplace(lower_case(uuid.substr(0, 8)), uuids_.size() + 1).first;
    return fmt::format("{}{}>", uuid_mark, entry->second);
  });
}

void Redactor::remove_names(std::string& text, bool all_common) {
  for (const auto& home : homes_)
    replace(text, [&](Spot spot) { return home_at(spot, home); }, home_mark, marks_);
  for (const auto& host : hosts_)
    replace(text, [&](Spot spot) { return host_at(spot, host, all_common); }, host_mark, marks_);
  for (const auto& user : users_)
    replace(text, [&](Spot spot) { return name_at(spot, user, all_common); }, user_mark, marks_);
}

std::string Redactor::text(std::string text) {
  for (const Text mark : {host_mark, user_mark}) {
    if (text == mark) return std::string(*marks_.insert(mark).first);
  }
  remove_secrets(text);
  remove_uuids(text);
  remove_names(text, false);
  return text;
}

std::string Redactor::product(std::string text) {
  remove_secrets(text);
  remove_uuids(text);
  remove_names(text, true);
  return text;
}

Environment Redactor::variables(const Environment& variables) {
  Environment kept;
  for (const auto& [name, value] : variables) {
    // Together, so that USER=root is seen to be a name.
    const std::string line = text(fmt::format("{}={}", name, is_secret_name(name) ? secret_mark : value));
    if (is_secret_name(name)) marks_.insert(secret_mark);
    const auto equals = line.find('=');
    kept[line.substr(0, equals)] = equals == Text::npos ? secret_mark : line.substr(equals + 1);
  }
  return kept;
}

std::vector<std::string> Redactor::removed() const {
  const std::vector<std::pair<Text, const char*>> kinds{{host_mark, "host names"},
                                                        {user_mark, "user names"},
                                                        {home_mark, "home folders"},
                                                        {uuid_mark, "UUIDs"},
                                                        {secret_mark, "secrets"}};
  std::vector<std::string> found;
  for (const auto& [mark, kind] : kinds) {
    if (marks_.contains(mark)) found.emplace_back(kind);
  }
  return found;
}

}  // namespace clrig::bundle

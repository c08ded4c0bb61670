#include "harness/bundle/secrets.hpp"

#include <algorithm>
#include <cctype>

#include "harness/protocol/posix.hpp"
#include "harness/support/text.hpp"

namespace clrig::bundle {
namespace {

// Or a long line without spaces would be searched once for each colon in it.
constexpr std::size_t longest_login = 2048;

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

}  // namespace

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

std::size_t known_secret(Spot spot, Text secret) {
  // Output is kept by its tail, which may begin inside a secret.
  for (Text tail = secret; spot.before.empty() && tail.size() >= unmistakable; tail.remove_prefix(1)) {
    if (spot.rest.starts_with(tail)) return tail.size();
  }
  if (!spot.rest.starts_with(secret)) return 0;
  const bool alone = !is_alphanumeric(spot.previous()) && !is_alphanumeric(spot.at(secret.size()));
  return alone || secret.size() >= unmistakable ? secret.size() : 0;
}

}  // namespace clrig::bundle

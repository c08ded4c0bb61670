#include "harness/masking/secret_names.hpp"

#include <algorithm>
#include <cctype>
#include <cstdint>

#include "harness/util/aliases.hpp"
#include "harness/util/text.hpp"

namespace clrig::masking {
namespace {

constexpr Text common_words =
    "abort admin amd app arm bin build builder cache cl clrig cluster compute conda context cpu crash cuda "
    "data debian default dev device disabled docker driver enabled error etc example exit false fedora gl "
    "gpu guest hang home host intel kernel lib linux llvm local localdomain localhost login main master max "
    "memory mesa min mpi mysql nobody node none null nvidia off opencl opt password pocl postgres process "
    "root run runner secret server service share src system test thread tmp token true ubuntu user usr uuid "
    "var work worker yes";

// A name that ends in one of these says something about a secret: PASSWORD_FILE, --token-count.
constexpr Text describing_words =
    "bits bytes count dir endpoint env expiry file folder format helper home host index len length limit "
    "method mode ms name path port prompt provider rate seed server size sock socket source stdin store time "
    "timeout ttl type user username var version";

// After one of these, "key", "pass" or "token" usually has its everyday meaning: --sort-key, --no-password.
constexpr Text everyday_qualifiers =
    "ask backward band bos build by cache config disable enable eos first foreign forward group has hash "
    "high hot index is issue job join last llvm lookup low map max min multi n no num one opt pad partition "
    "per plan primary print project public render repo require routing row second shard show single skip "
    "sort step stop two unk use with without";

// How strongly a name suggests that its value is a secret.
enum class Likelihood : std::uint8_t { none, unlikely, possible, likely, password };

// In lower case and without trailing digits: "dbPassword2" gives "db" and "password".
std::vector<std::string> words_of(Text name) {
  std::string spaced;
  for (char previous = ' '; const char letter : name) {
    if (std::isupper(static_cast<unsigned char>(letter)) != 0 &&
        std::islower(static_cast<unsigned char>(previous)) != 0)
      spaced += ' ';
    spaced += is_alphanumeric(letter) ? letter : ' ';
    previous = letter;
  }
  std::vector<std::string> words;
  for (const auto& word : split(lower_case(spaced), ' ')) {
    if (const Text stem = without_trailing(word, digits); !stem.empty()) words.emplace_back(stem);
  }
  return words;
}

Likelihood likelihood_of_word(const std::string& word, bool is_first, bool is_last) {
  const auto has = [&](const std::string& part) { return contains(word, part); };
  const auto ends_in = [&](const std::string& ending) { return word.ends_with(ending); };
  if (any_of_words("passphrase passw sshpass", has)) return Likelihood::password;
  if (any_of_words("accesskey apikey authkey credential licencekey licensekey privatekey secret", has) ||
      ends_in("token") || is_among(word, "authorization cookie creds dsn jwt pw pwd webhook") ||
      (!is_first && (word == "key" || (is_last && is_among(word, "auth pass pat")))))
    return Likelihood::likely;
  const bool is_possible = is_among(word, "auth licence license pat tokens") ||
                           (any_of_words("key keys pass pwd", ends_in) &&
                            !is_among(word, "bypass compass hotkey hotkeys monkey multipass oldpwd"));
  return is_last && is_possible ? Likelihood::possible : Likelihood::none;
}

Likelihood likelihood_of(Text name) {
  const auto words = words_of(name);
  if (words.empty() || name == "PWD" || is_among(words.back(), describing_words)) return Likelihood::none;
  Likelihood highest = Likelihood::none;
  for (std::size_t i = 0; i < words.size(); ++i) {
    Likelihood one = likelihood_of_word(words[i], i == 0, i + 1 == words.size());
    if (i > 0 && is_among(words[i - 1], everyday_qualifiers))
      one = std::min(one, is_among(words[i], "key keys pass") ? Likelihood::unlikely : Likelihood::possible);
    highest = std::max(highest, one);
  }
  return highest;
}

// A small whole number, or a figure such as 12.5 or 3.2ms.
bool is_quantity(Text value) {
  const Text number = value.substr(0, value.find_first_not_of("0123456789."));
  if (consists_of(value, digits)) return value.size() < 6;
  return std::ranges::count(number, '.') == 1 && number.size() > 1 && value.size() - number.size() <= 4;
}

// For a name such as "key", whose value may as well be a column, a type or a list of sizes.
bool could_be_password(Text value) {
  if (consists_of(value, "0123456789.,:ekKMGx") ||
      is_among(value, "float16 float32 float64 uint16 uint32 uint64"))
    return false;
  return value.size() >= distinctive_length ||
         (value.size() >= 6 && value.find_first_of(digits) != Text::npos);
}

}  // namespace

bool has_secret_mark(Text text) {
  return contains(text, secret_mark);
}

bool is_common_word(Text word) {
  return is_among(lower_case(word), common_words);
}

bool is_reference(Text value) {
  if (starts_with_any(value, split("./ ../ ~/ ${ $( {scratch}", ' ')) ||
      any_of_words(".crt .json .key .lic .pem .txt", [&](const auto& end) { return value.ends_with(end); }))
    return true;
  if (value.starts_with('$') && value.size() > 1)
    return consists_of(value.substr(1), "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
  // A key in base64 may begin with a slash too, but not with a folder of this host.
  const Text top = value.substr(0, value.find('/', 1));
  std::error_code ignored;
  return value.starts_with('/') && top.size() > 1 && fs::is_directory(top, ignored);
}

bool may_name_secret(Text name) {
  return likelihood_of(name) != Likelihood::none;
}

bool is_secret(Text name, Text value) {
  const Likelihood likelihood = likelihood_of(name);
  if (likelihood == Likelihood::none || value.empty() || has_secret_mark(value) || is_reference(value) ||
      is_among(lower_case(value), "0 1 auto default disabled enabled false no none null off on true yes"))
    return false;
  if (likelihood == Likelihood::password) return true;
  // A PRIMARY_KEY of this length is a cloud service's, and not a table's.
  if (likelihood == Likelihood::unlikely) return value.size() >= 32;
  return value.size() >= 3 && !is_quantity(value) &&
         (likelihood == Likelihood::likely || could_be_password(value));
}

}  // namespace clrig::masking

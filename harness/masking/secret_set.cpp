#include "harness/masking/secret_set.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "harness/masking/secret_names.hpp"
#include "harness/protocol/json.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::masking {
namespace {

// The search for a broken secret takes time in proportion to its length.
constexpr std::size_t longest_broken = 512;

std::string percent_encoded(Text text) {
  std::string encoded;
  for (const char letter : text) {
    encoded += is_in_name(letter) || letter == '~'
                   ? std::string(1, letter)
                   : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return encoded;
}

std::string json_escaped(Text text) {
  const std::string quoted = dump(text);
  return quoted.substr(1, quoted.size() - 2);
}

// The letters of a base64 text that depend on the secret alone, when `offset` bytes come before it.
std::string base64_of(Text secret, std::size_t offset) {
  namespace iterators = boost::archive::iterators;
  using Encoder = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  const std::string bytes = std::string(offset, ' ') + std::string(secret);
  const std::string letters(Encoder(bytes.data()), Encoder(bytes.data() + bytes.size()));
  return letters.substr(0, bytes.size() * 8 / 6).substr(((offset * 8) + 5) / 6);
}

// Output may begin inside a secret, and a process that is killed may end inside one.
void add_cut_ends(Text text, Text secret, Spans& spans) {
  for (std::size_t length = distinctive_length; length < secret.size() && length <= text.size(); ++length) {
    if (text.starts_with(secret.substr(secret.size() - length))) spans.push_back({0, length});
    if (text.ends_with(secret.substr(0, length))) spans.push_back({text.size() - length, text.size()});
  }
}

// A secret that goes on in a later line, because it was wrapped or another stream's output came in between.
void add_broken(Text text, Text secret, Spans& spans) {
  if (secret.size() < 6 || secret.size() > longest_broken) return;
  std::size_t first = 0;
  for (std::size_t length = 1; length < secret.size(); ++length) {
    const Text head = secret.substr(0, length);
    first = text.find(head, first);
    if (first == Text::npos) return;
    const std::string rest = '\n' + std::string(secret.substr(length));
    std::size_t searched = first;
    for (auto at = text.find(rest, first + length); at != Text::npos; at = text.find(rest, at + 1)) {
      const auto head_at = text.substr(searched, at - searched).rfind(head);
      // The whole secret, followed by a line that happens to begin as it ends, is not a broken one.
      if (head_at != Text::npos && !text.substr(searched + head_at).starts_with(secret)) {
        // One or two letters give nothing away, and may well be another word's.
        if (length > 2) spans.push_back({searched + head_at, searched + head_at + length});
        if (rest.size() > 3) spans.push_back({at + 1, at + rest.size()});
      }
      searched = at;
    }
  }
}

}  // namespace

Spans merged(Spans spans) {
  std::ranges::sort(spans, {}, &Span::begin);
  Spans apart;
  for (const Span& span : spans) {
    if (apart.empty() || span.begin >= apart.back().end) {
      apart.push_back(span);
    } else {
      apart.back().end = std::max(apart.back().end, span.end);
    }
  }
  return apart;
}

std::string with_marks(Text text, const Spans& spans, std::size_t start) {
  std::string result;
  for (const Span& span : spans) {
    if (span.end <= start) continue;
    if (span.begin > start) result += Span{start, span.begin}.in(text);
    result += secret_mark;
    start = span.end;
  }
  return result += text.substr(start);
}

void SecretSet::add_form(std::string form) {
  if (form.size() < 4 || (form.size() < 6 && consists_of(form, digits)) || is_common_word(form) ||
      has_secret_mark(form) || is_reference(form))
    return;
  values_.insert(std::move(form));
}

void SecretSet::add(Text secret) {
  // The secret as it is, and as a URL, JSON and a shell's trace write it.
  add_form(std::string(trim(secret)));
  add_form(percent_encoded(secret));
  add_form(json_escaped(secret));
  add_form(join(split(secret, '\''), R"('\'')"));
  for (std::size_t offset = 0; offset < 3 && secret.size() >= distinctive_length && !is_reference(secret);
       ++offset)
    add_form(base64_of(secret, offset));
  // A key's lines, a login's password and the token of a header may each be printed alone.
  const auto lines = split(secret, '\n');
  for (const auto& line : lines) {
    if (trim(line).size() >= 2 * distinctive_length && !line.starts_with("-----"))
      add_form(std::string(trim(line)));
  }
  if (lines.size() > 1) return;
  if (const auto colon = secret.find(':'); colon != Text::npos && !contains(secret, "://"))
    add_form(std::string(secret.substr(colon + 1)));
  if (const Text last = secret.substr(secret.rfind(' ') + 1); last.size() >= distinctive_length)
    add_form(std::string(last));
  // In a script or a connection string, the value may end here.
  add_form(std::string(secret.substr(0, secret.find_first_of(";&|"))));
}

void SecretSet::add_variables(const Environment& variables) {
  for (const auto& [name, value] : variables) {
    if (is_secret(name, value)) add(value);
    for (const Span& span : evident_secrets(value)) add(span.in(value));
  }
}

void SecretSet::add_arguments(const std::vector<std::string>& arguments) {
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    for (const Span& span : evident_secrets_in_argument(arguments[i - 1], arguments[i]))
      add(span.in(arguments[i]));
  }
}

Spans SecretSet::find_in(Text text) const {
  Spans spans;
  for (const auto& secret : values_) {
    for (auto at = text.find(secret); at != Text::npos; at = text.find(secret, at + 1)) {
      const TextCursor cursor{text.substr(0, at), text.substr(at)};
      const bool alone = !is_alphanumeric(cursor.previous()) && !is_alphanumeric(cursor.at(secret.size()));
      if (alone || secret.size() >= distinctive_length) spans.push_back({at, at + secret.size()});
    }
  }
  return spans;
}

Spans SecretSet::find_in_variable(Text name, Text value) const {
  if (is_secret(name, value)) return {{0, value.size()}};
  Spans spans = find_in(value);
  std::ranges::copy(evident_secrets(value), std::back_inserter(spans));
  return merged(std::move(spans));
}

std::string SecretSet::masked(Text text, std::size_t start) const {
  Spans spans = find_in(text);
  std::ranges::copy(evident_secrets(text), std::back_inserter(spans));
  for (const auto& secret : values_) {
    add_cut_ends(text, secret, spans);
    add_broken(text, secret, spans);
  }
  return with_marks(text, merged(std::move(spans)), start);
}

Environment SecretSet::masked(Environment variables) const {
  for (auto& [name, value] : variables) value = with_marks(value, find_in_variable(name, value));
  return variables;
}

}  // namespace clrig::masking

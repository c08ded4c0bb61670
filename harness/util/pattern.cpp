#include "harness/util/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <stdexcept>

namespace clrig {

struct Pattern::Compiled {
  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code{nullptr, pcre2_code_free};
  std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match{
      pcre2_match_data_create(2, nullptr), pcre2_match_data_free};
};

Pattern::Pattern(const std::string& text) : compiled_(std::make_shared<Compiled>()) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  compiled_->code.reset(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, &error, &offset, nullptr));
  if (!compiled_->code) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(error, message.data(), message.size());
    throw std::invalid_argument(reinterpret_cast<const char*>(message.data()) +
                                (", at character " + std::to_string(offset)));
  }
  std::uint32_t groups = 0;
  pcre2_pattern_info(compiled_->code.get(), PCRE2_INFO_CAPTURECOUNT, &groups);
  if (groups != 1)
    throw std::invalid_argument(R"(it needs exactly one group, around the number, as in 'speed: (\S+)')");
}

std::optional<std::string_view> Pattern::find_in(std::string_view line) const {
  std::optional<std::string_view> found;
  const PCRE2_SIZE* edges = pcre2_get_ovector_pointer(compiled_->match.get());
  for (std::size_t from = 0; from < line.size(); from = std::max(edges[1], from + 1)) {
    const int groups = pcre2_match(compiled_->code.get(), reinterpret_cast<PCRE2_SPTR>(line.data()),
                                   line.size(), from, 0, compiled_->match.get(), nullptr);
    if (groups < 0) break;
    if (groups == 2) found = line.substr(edges[2], edges[3] - edges[2]);
  }
  return found;
}

}  // namespace clrig

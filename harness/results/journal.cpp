#include "harness/results/journal.hpp"

#include <algorithm>

#include "harness/protocol/json.hpp"
#include "harness/results/quick_decoder.hpp"

namespace clrig {

void read_lines(const fs::path& journal, JournalOffset& offset,
                const std::function<void(JournalLines)>& take) {
  constexpr std::size_t chunk = 1U << 20U;
  const Descriptor file = open_to_read(journal, Blocking::yes);
  if (!file || (offset.bytes > 0 && !seek_to(file, offset.bytes)))
    throw_errno("cannot read " + journal.string());
  std::vector<char> buffer;
  std::size_t held = 0;
  while (true) {
    buffer.resize(std::max(buffer.size(), held + chunk + QuickDecoder::padding));
    const auto count = read_some(file, {&buffer[held], chunk});
    if (!count) throw_errno("cannot read " + journal.string());
    if (*count == 0) break;
    std::string_view rest(buffer.data(), held + *count);
    std::vector<std::string_view> lines;
    for (auto end = rest.find('\n', held); end != std::string_view::npos; end = rest.find('\n')) {
      lines.push_back(rest.substr(0, end));
      rest.remove_prefix(end + 1);
    }
    take(lines);
    offset.bytes += static_cast<std::size_t>(rest.data() - buffer.data());
    offset.lines += lines.size();
    held = rest.size();
    if (!lines.empty()) std::ranges::copy(rest, buffer.begin());
  }
  // The last line may be whole except for its line break.
  if (const std::string_view last(buffer.data(), held); whole_length(last) > 0) {
    take(JournalLines(&last, 1));
    offset.bytes += held;
  }
}

Trial parse_trial(std::string_view line) {
  auto trial = decode<Trial>(Json::parse(line));
  if (trial.outcome != Outcome::pass && !trial.failure) throw DecodeError("failure", "is missing");
  return trial;
}

std::size_t whole_length(std::string_view journal) {
  const std::size_t last_line = journal.rfind('\n') + 1;
  const std::string_view rest = journal.substr(last_line);
  // A power cut leaves NUL bytes, which this parser takes for the end of the text and others reject.
  return rest.find('\0') == std::string_view::npos && Json::accept(rest) ? journal.size() : last_line;
}

}  // namespace clrig

// Text from users and drivers, written so that Markdown shows it as it is.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clrig::markdown {

// For one line or a table's cell. It can start no markup, link, mention or emoji.
std::string text(std::string_view raw);
// For clrig's own words, which may be copied, and so get no unseen marks.
std::string prose(std::string_view own);
// A fenced block, which ends with a newline.
std::string block(std::string_view raw);
// The first row is the headings. Cells are Markdown already.
std::string table(const std::vector<std::vector<std::string>>& rows);

}  // namespace clrig::markdown

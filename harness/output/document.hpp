// What a command has to say, apart from its format. The printers escape all text that came from users and
// drivers, so code that builds a Document does not have to.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "harness/protocol/json.hpp"
#include "harness/util/aliases.hpp"

namespace clrig {

// The text of one line or table cell. A plain string converts to it, and is escaped in full.
struct RichText {
  enum class Escaping : std::uint8_t { full, markup_only, none };
  using Fragment = std::pair<std::string, Escaping>;

  RichText() = default;
  RichText(std::string text, Escaping escaping = Escaping::full) : fragments{{std::move(text), escaping}} {}
  RichText(const char* text) : RichText(std::string(text)) {}
  bool operator==(const RichText&) const = default;

  std::vector<Fragment> fragments;
};

RichText operator+(RichText left, const RichText& right);
// For clrig's own words, which readers may copy, and which therefore get no invisible characters.
RichText prose(std::string text);
// For Markdown that clrig wrote. It must not hold a user's or a driver's text.
RichText markup(std::string text);
RichText bold(const RichText& text);
// Cuts the text so that its escaped Markdown has at most about `most` bytes.
RichText shortened(const std::string& text, std::size_t most);

// Empty if there is no value.
std::string figure_or_blank(std::optional<double> value);

struct Table {
  // In a terminal, a heading that begins with '>' aligns its column to the right, and a column that is empty
  // in every row is left out.
  explicit Table(Words column_headings) : headings(std::move(column_headings)) {}
  void add(std::vector<RichText> row) { rows.push_back(std::move(row)); }
  void add_strings(const Words& row) { rows.emplace_back(row.begin(), row.end()); }

  Words headings;
  std::vector<std::vector<RichText>> rows;
};

struct TestResult {
  // The JUnit element: "failure", "error" or "skipped". Empty for a pass.
  std::string element;
  std::string message;
  std::string type;
  std::string output;
};

struct Document {
  struct Heading {
    std::size_t level;
    RichText text;
  };
  struct List {
    std::vector<RichText> items;
    bool numbered;
  };
  struct Verbatim {
    std::string text;
  };
  struct Blank {};
  using Block = std::variant<RichText, Heading, List, Table, Verbatim, Blank>;

  struct Test {
    std::string group;
    std::string name;
    double seconds;
    TestResult result;
  };

  void heading(std::size_t level, RichText text) { blocks.emplace_back(Heading{level, std::move(text)}); }
  // A line in a terminal, and a paragraph in Markdown.
  void line(RichText text) { blocks.emplace_back(std::move(text)); }
  // A blank line in a terminal. Markdown has one between any two blocks.
  void blank() { blocks.emplace_back(Blank{}); }
  // A line after a blank line.
  void paragraph(RichText text);
  // An empty list or table adds nothing.
  void list(std::vector<RichText> items, bool numbered = false);
  void table(Table table);
  // Several lines whose breaks are kept: a fenced block in Markdown.
  void verbatim(std::string text) { blocks.emplace_back(Verbatim{std::move(text)}); }
  // Adds the other document's blocks.
  void append(const Document& other) {
    blocks.insert(blocks.end(), other.blocks.begin(), other.blocks.end());
  }

  // For the text and Markdown printers.
  std::vector<Block> blocks;
  // For the JUnit printer.
  std::vector<Test> tests;
  // For the JSON printer.
  Json json;
};

// The number of lines that a terminal would show.
std::size_t height_of(const Document& document);
// Results that take more lines than this are shown in a shorter form.
inline constexpr std::size_t screen_lines = 50;

// Adds each line with the label before it. After 100 lines, it adds only how many are left.
void add_some(Document& out, const Words& lines, const std::string& label = "");
// If only `most` of `count` things were added, says that the HTML report has the rest.
void add_rest_count(Document& out, std::size_t count, std::size_t most, std::string_view indent = "");
// For a document that opens with its verdict: repeats it at the end if it may have scrolled out of view.
void repeat_verdict(Document& out, const std::string& verdict);

// Each printer's result ends with a newline, unless it is empty.
std::string as_text(const Document& document);
std::string as_markdown(const Document& document);
std::string as_json(const Document& document);
std::string as_junit(const Document& document);

}  // namespace clrig

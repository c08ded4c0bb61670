#include "harness/output/terminal.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <fstream>

#include "harness/masking/secrets.hpp"
#include "harness/os/system.hpp"

namespace clrig {
namespace {

// JSON's writer passes DEL and the C1 controls, which some terminals obey.
std::string with_controls_escaped(std::string_view document) {
  std::string safe;
  safe.reserve(document.size());
  for (const char letter : document) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_c1 = byte >= 0x80 && byte < 0xa0 && safe.ends_with('\xc2');
    if (is_c1) safe.pop_back();
    if (is_c1 || byte == 0x7f) {
      safe += fmt::format("\\u{:04x}", byte);
    } else {
      safe += letter;
    }
  }
  return safe;
}

std::ofstream& copy_of_output() {
  static std::ofstream file;
  return file;
}

// Throws if the write fails, so that output cut short by a full disk is not a success.
void write_out(std::string_view safe) {
  copy_of_output() << safe << std::flush;
  if (std::fwrite(safe.data(), 1, safe.size(), stdout) != safe.size() || std::fflush(stdout) != 0)
    throw_errno("cannot write to standard output");
}

}  // namespace

void emit(std::string_view formatted) {
  write_out(with_controls_escaped(formatted));
}

void print_document(const Document& document, bool json) {
  write_out(json ? with_controls_escaped(as_json(document)) : as_text(document));
}

void print_line(std::string_view line) {
  print_document({.blocks = {RichText(std::string(line))}});
}

void note_document(const Document& document) {
  const std::string safe = as_text(document);
  copy_of_output() << safe << std::flush;
  std::fputs(safe.c_str(), stderr);
}

void note(std::string_view line) {
  note_document({.blocks = {RichText(std::string(line))}});
}

void print_error(std::string_view message) noexcept try {
  // It may quote input that was refused before its secrets were masked.
  note("clrig: " + masking::masked(message));
} catch (const std::exception&) {
  std::fputs("clrig: an error occurred, and its message could not be printed\n", stderr);
}

void copy_output_to(const std::string& path) {
  copy_of_output().open(path);
  if (!copy_of_output()) throw_errno("cannot write " + path);
}

}  // namespace clrig

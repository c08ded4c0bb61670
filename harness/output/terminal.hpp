// Writes to standard output and standard error. Users' and drivers' text cannot control the terminal through
// these functions.
#pragma once

#include <string_view>

#include "harness/output/document.hpp"

namespace clrig {

// Writes a command's result to standard output, as text or as JSON.
void print_document(const Document& document, bool json = false);
void print_line(std::string_view line);
// Writes JSON, or another format in which others' text is already escaped, to standard output.
void emit(std::string_view formatted);

// These write progress and questions to standard error.
void note_document(const Document& document);
void note(std::string_view line);
// Writes "clrig: ..." to standard error, with secrets masked.
void print_error(std::string_view message) noexcept;

// From now on, all of the above write to that file too.
void copy_output_to(const std::string& path);

}  // namespace clrig

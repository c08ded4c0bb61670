// Searches, digests and forwards the output of the user's program, in bounded memory however much it writes.
#pragma once

#include <md5.h>
#include <sha2.h>

#include <variant>

#include "benchmarks/workloads/command/child.hpp"
#include "benchmarks/workloads/command/number_parsing.hpp"
#include "harness/protocol/command.hpp"
#include "harness/util/pattern.hpp"

namespace clrig::command {

// MD5 or SHA-256, by the length of the digest that it is to be compared with.
class Digest {
 public:
  explicit Digest(const std::string& like);
  void add(std::string_view bytes);
  // In hexadecimal. Call it once.
  std::string finish();

 private:
  std::variant<MD5_CTX, SHA2_CTX> state_;
};

class CapturedOutput {
 public:
  // If the command has a checking command, standard output is kept in `copy`.
  CapturedOutput(const Command& command, const fs::path& copy);

  void add(OutputStream stream, std::string_view bytes);
  // Handles final lines that have no newline.
  void close();

  // The last line of text on each stream, each after a newline.
  [[nodiscard]] std::string last_lines() const;
  // The last numbers that the patterns found, on either stream.
  [[nodiscard]] const std::optional<PrintedNumber>& figure() const { return figure_.found; }
  [[nodiscard]] const std::optional<PrintedNumber>& number() const { return number_.found; }
  // Present if it is standard output that is to be digested.
  [[nodiscard]] std::optional<Digest>& digest() { return digest_; }

 private:
  struct Search {
    std::optional<Pattern> pattern;
    std::optional<PrintedNumber> found;
  };

  void pass_unless_data(std::string_view bytes);
  void search(std::string& line);

  Search figure_;
  Search number_;
  std::array<std::string, 2> lines_;
  // The end of each stream.
  std::array<std::string, 2> ends_;
  // Counts of standard output, until it is found to be binary data.
  std::size_t out_bytes_ = 0;
  std::size_t binary_bytes_ = 0;
  bool out_is_data_ = false;
  std::optional<Digest> digest_;
  fs::path copy_path_;
  Descriptor copy_;
  std::size_t copied_ = 0;
};

// Writes to the worker's own output, whose end the harness keeps as evidence.
void pass_to_harness(std::string_view bytes);

}  // namespace clrig::command

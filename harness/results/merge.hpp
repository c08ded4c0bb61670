// Merges several run folders into one, by trial id.
#pragma once

#include <unordered_map>

#include "harness/model/inputs.hpp"
#include "harness/results/journal.hpp"
#include "harness/results/quick_decoder.hpp"

namespace clrig {

// Reads only run.json. Throws UsageError.
Manifest manifest_in(const fs::path& folder);

// Throws UsageError if any of those files and folders of a run is a symbolic link or contains one. clrig
// makes no links, and one in someone else's run could redirect its reads and writes.
void refuse_links(const fs::path& folder, std::initializer_list<const char*> names);

// The one writer of a merged run. It copies journal lines as they are, so its time is linear in their size
// and it keeps only their ids. Taking a folder again adds what is new there, so a merge that was killed can
// be finished by repeating it.
class Merger {
 public:
  // `lock` comes from lock_folder(). The folder's trials are kept, and nothing else is written before
  // commit(). Without a lock it only counts, for a dry run.
  Merger(fs::path folder, Descriptor lock, Manifest manifest);

  // Adds the trials, cells, sittings and evidence of a run that may still be growing, and returns its
  // manifest. Throws UsageError, and keeps the trials before the line that it names.
  Manifest take(const fs::path& source);
  // Describes the first trial id that came twice with different content. The earlier trial is kept.
  [[nodiscard]] const std::optional<std::string>& clash() const { return conflict_; }
  // Names the first trial that was taken with another program, library or images than those before it.
  [[nodiscard]] const std::optional<std::string>& mismatch() const { return mismatch_; }

  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] std::size_t recorded() const { return lines_.size(); }
  [[nodiscard]] int recorded(const std::string& cell_id) const;
  // Sets how many trials those cells are to have. One that is to have none is dropped.
  void replan(const std::unordered_map<std::string, int>& trials);

  // Syncs the journal to the disk, and then writes run.json.
  void commit(std::vector<std::string> outstanding, std::map<std::string, std::string> untested_nodes = {});

 private:
  void take_plan(const Manifest& other, const fs::path& source);
  void take_cells(const Manifest& other);
  void take_sitting(Sitting sitting, const fs::path& source);
  void take_line(std::string_view line, const fs::path& source);
  void check_inputs(const Trial& trial, const fs::path& source);
  // Returns false if a trial with that id is already there.
  bool register_line(std::string id, std::string_view line, const fs::path& source);
  [[nodiscard]] std::optional<std::string> copy_evidence(const fs::path& source, const std::string& relative,
                                                         const std::string& name) const;
  void index_cells();
  void flush();

  fs::path folder_;
  Descriptor lock_;
  Descriptor journal_;
  QuickDecoder decoder_;
  std::string unwritten_;
  // Here every cell has its own number of trials.
  Manifest manifest_;
  // A digest of each trial's line, by its id.
  std::unordered_map<std::string, std::size_t> lines_;
  std::unordered_map<std::string, int> counts_;
  // Positions in the manifest.
  std::unordered_map<std::string, std::size_t> cells_;
  std::unordered_map<std::string, std::size_t> cases_;
  std::unordered_map<std::string, std::size_t> sittings_;
  std::unordered_map<std::string, JournalOffset> journal_offsets_;
  // The inputs seen so far, by workload or command and its images.
  std::unordered_map<std::string, Inputs> inputs_;
  std::optional<std::string> conflict_;
  std::optional<std::string> mismatch_;
};

}  // namespace clrig

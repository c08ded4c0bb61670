// Whatever a kill, a full disk or a power cut leaves at the end of a journal, no whole trial is lost.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <fstream>

#include "harness/os/files.hpp"
#include "harness/protocol/json.hpp"
#include "harness/results/reader.hpp"
#include "harness/results/writer.hpp"

namespace clrig::journal_test {
namespace {

class Journal : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(::mkdtemp(parent_.data()), nullptr); }
  void TearDown() override { fs::remove_all(parent_); }

  fs::path fresh_folder() { return fs::path(parent_) / std::to_string(++folders_); }

 private:
  std::string parent_ = fs::temp_directory_path() / "journal-XXXXXX";
  int folders_ = 0;
};

Trial trial_saying(std::size_t number, const std::string& output) {
  return {.id = std::to_string(number), .outcome = Outcome::crash, .failure = Failure{.output = output}};
}

std::vector<std::string> ids_in(const fs::path& folder) {
  std::vector<std::string> ids;
  for (const Trial& trial : read_run(folder).trials) ids.push_back(trial.id);
  return ids;
}

TEST_F(Journal, ACutAnywhereLosesOnlyTheLineThatItCutAndAResumeRepairsIt) {
  EXPECT_TRUE(rc::check([&](const std::vector<std::string>& outputs) {
    std::string whole;
    std::vector<std::size_t> ends{0};
    for (const auto& output : outputs) {
      whole += dump(encode(trial_saying(ends.size() - 1, output))) + '\n';
      ends.push_back(whole.size());
    }
    // Half of the cuts are within two bytes of a line's end.
    const std::size_t near = *rc::gen::elementOf(ends) + *rc::gen::element<std::size_t>(0, 1, 2, 3);
    const std::size_t anywhere = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, whole.size() + 1));
    const std::size_t cut =
        *rc::gen::element(anywhere, std::min(whole.size(), near - std::min<std::size_t>(near, 2)));
    const std::size_t zeros = *rc::gen::element<std::size_t>(0, 0, 1, 4096);

    const fs::path folder = fresh_folder();
    fs::create_directory(folder);
    std::ofstream(folder / manifest_file) << dump(encode(Manifest{}));
    std::ofstream(folder / journal_file) << whole.substr(0, cut) << std::string(zeros, '\0');

    // A line that lacks only its line break is whole.
    std::vector<std::string> kept;
    while (kept.size() < outputs.size() && ends[kept.size() + 1] <= cut + (zeros == 0 ? 1 : 0))
      kept.push_back(std::to_string(kept.size()));
    RC_ASSERT(ids_in(folder) == kept);

    const std::size_t next = kept.size();
    const Trial again = trial_saying(next, next < outputs.size() ? outputs[next] : "");
    RunWriter(folder).add_trial({again});
    RC_ASSERT(read_input(folder / journal_file) == whole.substr(0, ends[next]) + dump(encode(again)) + '\n');
  }));
}

TEST_F(Journal, AFigureThatIsNoNumberDoesNotCloseTheRun) {
  const fs::path folder = fresh_folder();
  RunWriter(folder, {}).add_trial({{.outcome = Outcome::pass, .metrics = {{"good", 1}, {"bad", HUGE_VAL}}}});
  const Trial trial = read_run(folder).trials.at(0);
  EXPECT_EQ(trial.metrics, (Metrics{{"good", 1}}));
  EXPECT_EQ(trial.warnings, std::vector<std::string>{"bad came out as inf, and is left out"});
}

TEST_F(Journal, AnIncidentIsKeptEvenIfItsEvidenceCannotBe) {
  const fs::path folder = fresh_folder();
  RunWriter writer(folder, {});
  writer.add_sitting({});
  replace_file(folder / evidence_folder, "in the way");
  EXPECT_THROW(writer.add_incident({trial_saying(0, "last words"), {{"output.txt", "all words"}}}),
               std::system_error);
  const Trial incident = read_run(folder).manifest.sittings.at(0).incidents.at(0);
  EXPECT_EQ(incident.failure.value_or(Failure{}).output, "last words");
  EXPECT_EQ(incident.evidence, std::nullopt);
  EXPECT_EQ(incident.warnings, std::vector<std::string>{"its evidence could not be kept: Not a directory"});
}

}  // namespace
}  // namespace clrig::journal_test

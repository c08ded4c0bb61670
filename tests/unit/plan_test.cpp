#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "harness/images/image_files.hpp"
#include "harness/plan/cells.hpp"
#include "harness/plan/shipped.hpp"
#include "harness/plan/validate.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/words.hpp"

namespace clrig::plan_test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// One [[case]] of `contention`: the values of each axis that it names.
using Sweeps = std::map<std::string, Words>;

// The first of each is its default.
const Sweeps& choices() {
  static const Sweeps all{{"workload", {"fma", "launch"}},
                          {"processes", {"1", "2", "1024"}},
                          {"seconds", {"1", "0.25", "12.5"}},
                          {"placement", {"one", "spread"}},
                          {"iterations", {"256", "7"}}};
  return all;
}

std::size_t below(std::size_t end) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, end));
}

void mix(Words& words) {
  for (std::size_t left = words.size(); left > 1; --left) std::swap(words[left - 1], words[below(left)]);
}

// Values repeat, and cases overlap.
std::vector<Sweeps> some_cases() {
  std::vector<Sweeps> cases(1 + below(3));
  for (Sweeps& sweeps : cases) {
    for (const auto& [axis, values] : choices()) {
      for (std::size_t count = below(4); count > 0; --count)
        sweeps[axis].push_back(values[below(values.size())]);
    }
    if (sweeps.contains("workload") && std::ranges::count(sweeps["workload"], "fma") == 0)
      sweeps.erase("iterations");
  }
  return cases;
}

// Each driver has the first so many of these.
constexpr std::array device_ids{"d0", "d1", "d2"};

std::vector<DriverRecord> some_drivers() {
  std::vector<DriverRecord> drivers;
  for (std::size_t count = 1 + below(3); count > 0; --count) {
    DriverRecord& driver =
        drivers.emplace_back(DriverRecord{.name = fmt::format("v{}", count), .outcome = Outcome::pass});
    for (const char* id : std::span(device_ids).first(1 + below(3))) driver.devices.push_back({id});
  }
  return drivers;
}

// Tries every conceivable cell against the sweeps, and so multiplies nothing out as clrig does.
std::multiset<std::string> wanted_cells(const std::vector<Sweeps>& cases,
                                        const std::vector<DriverRecord>& drivers) {
  std::size_t points = 1;
  for (const auto& axis : choices()) points *= axis.second.size();
  std::set<std::string> wanted;
  for (std::size_t point = 0; point < points; ++point) {
    Axes axes;
    std::size_t rest = point;
    for (const auto& [axis, values] : choices()) {
      axes[axis] = values[rest % values.size()];
      rest /= values.size();
    }
    if (text_at(axes, "workload") != "fma") axes.erase("iterations");
    const auto has_point = [&](const Sweeps& sweeps) {
      return std::ranges::all_of(axes, [&](const auto& axis) {
        const auto& [name, value] = axis;
        return sweeps.contains(name) ? std::ranges::count(sweeps.at(name), to_text(value)) > 0
                                     : to_text(value) == choices().at(name)[0];
      });
    };
    if (std::ranges::none_of(cases, has_point)) continue;
    for (const DriverRecord& driver : drivers) {
      Words places(device_ids.begin(), std::next(device_ids.begin(), std::ssize(driver.devices)));
      if (text_at(axes, "placement") == "spread") {
        places.resize(std::min<std::size_t>(places.size(), std::stoul(text_at(axes, "processes"))));
        places = {join(places, "+")};
      }
      for (const auto& place : places)
        wanted.insert(fmt::format("{} {} {}", to_text(axes), driver.name, place));
    }
  }
  return {wanted.begin(), wanted.end()};
}

// How a plan is typed and saved. The default is clean.
struct Habits {
  bool any_order = false;
  bool any_case = false;
  bool quoted_numbers = false;
  bool no_break_spaces = false;
  bool crlf = false;
  enum class Encoding : std::uint8_t { utf8, utf8_marked, utf16_little, utf16_big } encoding = Encoding::utf8;
};

std::string typed_value(std::string word, const Habits& habits) {
  const bool is_number = parse_number<double>(word).has_value();
  for (char& letter : word) {
    if (habits.any_case && letter >= 'a' && letter <= 'z' && below(2) == 1)
      letter = static_cast<char>(letter - 32);
  }
  return is_number && !habits.quoted_numbers ? word : '"' + word + '"';
}

// In Latin-1, whose bytes are its code points.
std::string typed_plan(const std::vector<Sweeps>& cases, const Habits& habits) {
  const auto key = [&](const std::string& name) {
    std::string word = typed_value(name, habits);
    std::erase(word, '"');
    return word;
  };
  const char* equals = habits.no_break_spaces ? "\xa0=\xa0" : " = ";
  Words lines{"# f\xfcr [[case]] \"", key("trials") + equals + typed_value("3", habits)};
  for (const Sweeps& sweeps : cases) {
    Words own{key("scenario") + equals + typed_value("contention", habits)};
    for (auto [axis, values] : sweeps) {
      for (auto& value : values) value = typed_value(value, habits);
      own.push_back(key(axis) + equals + (values.size() == 1 ? values[0] : '[' + join(values) + ']'));
    }
    if (habits.any_order) mix(own);
    lines.emplace_back("[[case]]");
    lines.insert(lines.end(), own.begin(), own.end());
  }
  return join(lines, habits.crlf ? "\r\n" : "\n");
}

std::string saved(const std::string& latin1, Habits::Encoding encoding) {
  using enum Habits::Encoding;
  std::string bytes =
      std::array{"", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}.at(static_cast<std::size_t>(encoding));
  for (const char letter : latin1) {
    const auto code = static_cast<unsigned char>(letter);
    if (encoding == utf16_little) {
      bytes += {letter, '\0'};
    } else if (encoding == utf16_big) {
      bytes += {'\0', letter};
    } else if (code < 0x80) {
      bytes += letter;
    } else {
      bytes += {static_cast<char>(0xc0U | (code >> 6U)), static_cast<char>(0x80U | (code & 0x3fU))};
    }
  }
  return bytes;
}

class Plans : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  static void holds(const std::function<void()>& property) {
    const auto result = rc::detail::checkTestable(
        property, rc::detail::TestMetadata{}, rc::detail::TestParams{.seed = 20260105, .maxSuccess = 150});
    std::ostringstream story;
    rc::detail::printResultMessage(result, story);
    EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << story.str();
  }

  [[nodiscard]] Plan plan_in(const std::string& bytes) const {
    std::ofstream(folder / "plan.toml", std::ios::binary) << bytes;
    return validate(draft_for(folder / "plan.toml", catalogue), catalogue, {});
  }

  [[nodiscard]] std::vector<Cell> cells_of(const std::vector<Sweeps>& cases,
                                           const std::vector<DriverRecord>& drivers,
                                           const Habits& habits = {}) const {
    const std::string text = typed_plan(cases, habits);
    RC_LOG() << text << '\n';
    const Plan plan = plan_in(saved(text, habits.encoding));
    RC_ASSERT(plan.trials == 3);
    return make_cells(plan, catalogue, "host", drivers);
  }

  fs::path folder = fs::temp_directory_path() / fmt::format("plan-test-{}", ::getpid());
  Catalogue catalogue{
      {{.name = "fma", .axes = {integer_axis("iterations", 256, {1, 16384}, "")}}, {.name = "launch"}}};
};

Words ids_of(const std::vector<Cell>& cells) {
  Words ids;
  for (const Cell& cell : cells) ids.push_back(cell.id);
  return ids;
}

Words ids_of(const std::vector<ScheduledTrial>& turns) {
  Words ids;
  for (const ScheduledTrial& turn : turns) ids.push_back(turn.cell->trial_id(turn.trial));
  return ids;
}

TEST_F(Plans, CellsAreExactlyTheProductOfTheSweepsEachOnce) {
  holds([&] {
    const auto cases = some_cases();
    const auto drivers = some_drivers();
    std::multiset<std::string> made;
    std::set<std::string> ids;
    for (const Cell& cell : cells_of(cases, drivers)) {
      made.insert(fmt::format("{} {} {}", to_text(cell.what.axes), cell.driver, join(cell.devices, "+")));
      RC_ASSERT(ids.insert(cell.id).second);
    }
    RC_ASSERT(made == wanted_cells(cases, drivers));
  });
}

TEST_F(Plans, IdsDoNotDependOnTheOrderOfKeysOrOnHowTheFileIsSaved) {
  holds([&] {
    const auto cases = some_cases();
    const auto drivers = some_drivers();
    const Habits habits{true,          below(2) == 1, below(2) == 1,
                        below(2) == 1, below(2) == 1, static_cast<Habits::Encoding>(below(4))};
    RC_ASSERT(ids_of(cells_of(cases, drivers, habits)) == ids_of(cells_of(cases, drivers)));
  });
}

TEST_F(Plans, TheOrderHasEachTrialOnceInRoundsWithDriversBackToBack) {
  holds([&] {
    auto cells = cells_of(some_cases(), some_drivers());
    const auto trials = static_cast<int>(1 + below(4));
    cells[below(cells.size())].trials = static_cast<int>(below(7));
    const auto seed = static_cast<std::uint32_t>(below(UINT32_MAX));
    const auto turns = schedule(cells, trials, seed);

    Words wanted;
    for (const Cell& cell : cells) {
      for (int trial = 0; trial < cell.trials.value_or(trials); ++trial)
        wanted.push_back(cell.trial_id(trial));
    }
    const Words made = ids_of(turns);
    RC_ASSERT(std::multiset(made.begin(), made.end()) == std::multiset(wanted.begin(), wanted.end()));
    RC_ASSERT(std::ranges::is_sorted(turns, {}, &ScheduledTrial::trial));
    RC_ASSERT(ids_of(schedule(cells, trials, seed)) == made);

    Words stretches;
    for (const ScheduledTrial& turn : turns)
      stretches.push_back(fmt::format("{} {}", turn.trial, title_of(turn.cell->what, turn.cell->devices)));
    stretches.erase(std::ranges::unique(stretches).begin(), stretches.end());
    RC_ASSERT(std::set(stretches.begin(), stretches.end()).size() == stretches.size());
  });
}

TEST_F(Plans, NoDriverIsUsuallyFirstAndAnotherSeedGivesAnotherOrder) {
  const std::vector<Cell> cells{{.id = "a", .driver = "a"}, {.id = "b", .driver = "b"}};
  const auto turns = schedule(cells, 1000, 1);
  int a_first = 0;
  for (std::size_t i = 0; i < turns.size(); i += 2) a_first += turns[i].cell->driver == "a" ? 1 : 0;
  EXPECT_NEAR(a_first, 500, 60);
  EXPECT_NE(ids_of(turns), ids_of(schedule(cells, 1000, 2)));
}

TEST_F(Plans, TooManyDevicesForTheCasesAreRefused) {
  Plan plan = plan_in("[[case]]\nscenario = 'contention'");
  plan.cases.resize(1001, Case(plan.cases[0]));
  const DriverRecord driver{
      .name = "a", .outcome = Outcome::pass, .devices = std::vector<Device>(1000, {"d"})};
  EXPECT_THAT([&] { make_cells(plan, catalogue, "host", {driver}); },
              ThrowsMessage<UsageError>(HasSubstr("over the limit of 1000000 cells")));
}

// A bundle is judged by its words before it is validated.
TEST_F(Plans, AStoredCaseMustBeSpeltExactly) {
  Draft draft;
  add_stored_case({"contention", {{"workload", "FMA"}}}, "bundle", draft);
  EXPECT_THROW(validate(draft, catalogue, {}), UsageError);
}

TEST_F(Plans, AFolderOfTooManyEntriesIsRefused) {
  const std::vector<std::uint8_t> pixel(3);
  for (const char* name : {"a.jpg", "b.jpg", "c.txt"})
    std::ofstream(folder / name) << encode_jpeg({1, 1}, pixel);
  EXPECT_NO_THROW(check_image_limits({.path = folder, .most_entries = 3}));
  EXPECT_THAT([&] { check_image_limits({.path = folder, .most_entries = 2}); },
              ThrowsMessage<ImagesRefused>(HasSubstr("over the limit of 2 entries")));
}

}  // namespace
}  // namespace clrig::plan_test

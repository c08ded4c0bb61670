#include <gmock/gmock.h>
#include <toml++/toml.h>

#include <random>

#include "harness/bundle/privacy.hpp"
#include "harness/bundle/replay_setup.hpp"
#include "harness/bundle/shrink.hpp"
#include "harness/bundle/summary.hpp"
#include "harness/bundle/trust.hpp"
#include "harness/images/image_axes.hpp"
#include "harness/util/words.hpp"

namespace clrig::bundle {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

std::string without(Private known, const std::string& text) {
  known.learn_homes(text);
  return Redactor(std::move(known)).text(text);
}

TEST(Redact, ANameFromAHomeGoesWhereverItStandsAlone) {
  EXPECT_EQ(without({}, "-I/home/alice/inc /nfs/home/alice/x Alice's alice_build2 malice /tmp/1/home/.cache"),
            "-I<home>/inc /nfs/home/<user>/x <user>'s <user>_build2 malice /tmp/1/home/.cache");
  EXPECT_EQ(without({.homes = {"/u/7/", "/", "/tmp"}}, "/u/7/a /u/77 /tmp/b /u/7."),
            "<home>/a /u/77 /tmp/b <home>.");
}

TEST(Redact, ANameFromAWindowsProfileGoes) {
  EXPECT_EQ(
      without({},
              R"(C:\Users\Ada Lövelace\drv c:\users\gpu\x "C:\\Users\\grace\\y" in C:\Users\linus. A gpu)"),
      R"(C:\Users\<user>\drv c:\users\<user>\x "C:\\Users\\<user>\\y" in C:\Users\<user>. A gpu)");
}

TEST(Redact, AHostGoesWithItsDomainAndByItsShortName) {
  EXPECT_EQ(without({.hosts = {"node7.lab.example"}}, "NODE7 [node7:12] db.lab.example node7.log"),
            "<host> [<host>:12] db.<host> <host>.log");
  EXPECT_EQ(without({.hosts = {"node7"}}, "to node7.lab.example."), "to <host>.");
}

TEST(Redact, ACommonNameGoesOnlyWhereItIsAName) {
  const Private known{.users = {"root", "jo", "ada"}, .homes = {"/root"}, .hosts = {"gpu"}};
  const std::string innocent = "the gpu worked for root in /dev/gpu, job 0x12ada3, /var/root";
  EXPECT_EQ(without(known, innocent), innocent);
  EXPECT_EQ(without(known, "root@gpu [gpu:41] USER=root /root/.cache /scratch/jo/x"),
            "<user>@<host> [<host>:41] USER=<user> <home>/.cache /scratch/<user>/x");
}

TEST(Redact, SecretsAreKnownByNameOrByLookAndFlagsAreNot) {
  const Environment variables{{"DB_PASSWORD", "open sesame"},
                              {"PLAIN", "q8Zr2LmX0vB7nC4kT1yW5e"},
                              {"PROXY", "http://me:long-password@proxy:80"},
                              {"USE_AUTH", "1"},
                              {"PWD", "/srv/project"},
                              {"PREFIX", "/nix/store/0c7c96gikmzv87i7lv3vq5s1cmfjd6zf-pocl"}};
  Private known;
  known.learn_secrets(variables);
  EXPECT_EQ(without(known, "open sesame, xq8Zr2LmX0vB7nC4kT1yW5ex, long-password, 1 in /srv/project"),
            "<secret>, x<secret>x, <secret>, 1 in /srv/project");
  EXPECT_EQ(without(known, "nC4kT1yW5e was cut"), "<secret> was cut");

  Environment expected = variables;
  expected["DB_PASSWORD"] = expected["PLAIN"] = "<secret>";
  expected["PROXY"] = "http://<secret>@proxy:80";
  EXPECT_EQ(Redactor(known).variables(variables), expected);
}

TEST(Redact, SecretsOfAnotherEnvironmentAreKnownByTheirForm) {
  EXPECT_EQ(without({}, "API_KEY=abc --token='a b' Bearer xyz https://a:b@c/d ghp_made0up0for0this0test n=1"),
            "API_KEY=<secret> --token='<secret>' Bearer <secret> https://<secret>@c/d <secret> n=1");
}

TEST(Redact, ASecretGoesHoweverItIsIntroduced) {
  for (const auto& [text, clean] : std::vector<std::pair<std::string, std::string>>{
           {"SSHPASS=hunter2 LICENSEKEY=AA-BB", "SSHPASS=<secret> LICENSEKEY=<secret>"},
           {"http://bob:p@ssw0rd@proxy/a", "http://<secret>@proxy/a"},
           {"http://bob:ab/cd+ef@proxy", "http://<secret>@proxy"},
           {"http_proxy=bob:tr0ub4dor@proxy:3128", "http_proxy=<secret>@proxy:3128"},
           {"OPTS=--password swordfish -v", "OPTS=--password <secret> -v"},
           {"Authorization: Basic Ym9iOng=\nnext", "Authorization: <secret>\nnext"},
           {R"({"password": "a \" b", "token":"cde", "n": 1})",
            R"({"password": "<secret>", "token":"<secret>", "n": 1})"},
           {"password: abc, X-Api-Key: def", "password: <secret>, X-Api-Key: <secret>"},
           {"password = abc", "password = <secret>"}})
    EXPECT_EQ(without({}, text), clean);

  const std::string innocent =
      "POCL_BYPASS=1 TOKEN= x https://a.example/@b ns::f@plt libc.so.6:memcpy@GLIBC_2.14 Tokens::next "
      "token.c:12 "
      "unexpected token: x /etc/passwd: missing --password --verbose key == 3";
  EXPECT_EQ(without({}, innocent), innocent);
}

TEST(Redact, ASecretInsideAValueIsLearntAndAFolderIsNot) {
  Private known;
  known.learn_secrets({{"SSHPASS", "hunter2hunter"},
                       {"http_proxy", "bob:tr0ub4dor@proxy:3128"},
                       {"OPTS", "--password swordfish99"},
                       {"HF_TOKEN_PATH", "/usr/lib"}});
  EXPECT_EQ(without(known, "hunter2hunter tr0ub4dor swordfish99 /usr/lib/libpocl.so"),
            "<secret> <secret> <secret> /usr/lib/libpocl.so");
}

TEST(Redact, AShortOrHexadecimalHostGoesWhereItIsPlainlyOne) {
  for (const std::string host : {"c001", "n1"}) {
    for (const auto& [before, after] : std::vector<std::pair<std::string, std::string>>{
             {"Local host:   ", "\n"}, {"rank 0 on ", " died"}, {"rank 0 on ", "."}})
      EXPECT_EQ(without({.hosts = {host}}, join({before, after}, host)), join({before, after}, "<host>"));
    EXPECT_EQ(without({.hosts = {host}}, host + ".hpc.uni.example 0x7fc001a0"), "<host> 0x7fc001a0");
  }
  EXPECT_EQ(without({.hosts = {"gpu"}}, "gpu.hpc.uni.example ran on gpu"), "<host> ran on gpu");
}

TEST(Redact, AColourCodeHidesNoName) {
  EXPECT_EQ(without({.users = {"alice", "root"}},
                    "\x1b[1malice \x1b[01;31m\x1b[Kalice \\x1b[1malice user \x1b[1mroot"),
            "\x1b[1m<user> \x1b[01;31m\x1b[K<user> \\x1b[1m<user> user \x1b[1m<user>");
}

TEST(Redact, AddressesGoAndVersionsStay) {
  for (const std::string address :
       {"10.1.2.3", "203.0.113.7", "2001:db8::8a2e:370:7334", "fe80::1", "::ffff:192.0.2.1",
        "02:42:ac:11:00:02", "02-42-AC-11-00-02", "0242.ac11.0002"}) {
    EXPECT_EQ(without({}, join({"to ", ". [", "]:80 addr:", ": refused"}, address)),
              "to <address>. [<address>]:80 addr:<address>: refused");
  }
  EXPECT_EQ(without({}, "tcp://1.2.3.4/a 1.2.3.4:80 /mnt/10.0.0.5/a ip-10-0-0-5"),
            "tcp://<address>/a <address>:80 /mnt/<address>/a ip-<address>");
  const std::string innocent =
      "580.178.04 version 10.1.2.3 driver 1.2.3.4 v1.2.3.4 libx.so.1.2.3.4 pocl-1.2.3.4 96.00.74.00.01 "
      "1.2.3.4.5 "
      "31.0.101.5186 0000:3b:00.0 12:30:45 Face::add a::b 127.0.0.1 ::1 built 5.6.7.8";
  EXPECT_EQ(without({.versions = {"OpenCL 3.0 (5.6.7.8)"}}, innocent), innocent);
}

// Of a fault on so many devices of one model.
Bundle bundle_on(int devices, const std::string& model) {
  Bundle bundle{.signature = "crash", .rate = {1, 1}};
  for (int index = 0; index < devices; ++index) {
    const std::string id = std::to_string(index);
    bundle.driver.devices.push_back({.id = id, .model = model, .name = "pthread-" + model, .type = "cpu"});
    bundle.example.devices.push_back({{id, model}});
  }
  return bundle;
}

TEST(Privacy, AHostCalledAfterAProductLeavesTheProductAlone) {
  Bundle bundle = bundle_on(1, "AMD EPYC");
  bundle.host.cpu = "AMD EPYC";
  bundle.driver.platform = "PoCL for EPYC, built by me@epyc";
  bundle.example.warnings = {"epyc was busy"};
  const Bundle clean = redacted({bundle}, {.hosts = {"epyc"}}).bundle;
  EXPECT_EQ(clean.host.cpu, "AMD EPYC");
  EXPECT_EQ(clean.example.devices[0].name.model, "AMD EPYC");
  EXPECT_EQ(clean.driver.devices[0].name, "pthread-AMD EPYC");
  EXPECT_EQ(clean.driver.platform, "PoCL for EPYC, built by me@<host>");
  EXPECT_THAT(clean.example.warnings, ElementsAre("<host> was busy"));
}

TEST(Privacy, ADriversVersionIsNoAddress) {
  Bundle bundle = bundle_on(1, "A");
  bundle.driver.version = "1.2.3.4";
  bundle.example.warnings = {"1.2.3.4 lost 1.2.3.5"};
  const Bundle clean = redacted({bundle}, {}).bundle;
  EXPECT_EQ(clean.driver.version, "1.2.3.4");
  EXPECT_THAT(clean.example.warnings, ElementsAre("1.2.3.4 lost <address>"));
}

TEST(Privacy, WhoeverAJobRanAsIsRemoved) {
  const clrig::Run run{.trials = {{.facts = {{"login_user", "asmith"}}}}};
  const Bundle bundle{.example = {.facts = {{"login_user", "jo"}}, .warnings = {"closed to asmith"}}};
  const Trial clean = redacted({bundle}, private_to(run)).bundle.example;
  EXPECT_EQ(clean.facts.at("login_user"), "<user>");
  EXPECT_THAT(clean.warnings, ElementsAre("closed to <user>"));
}

TEST(Redact, TwoGpusStayApart) {
  const std::string one = "GPU-a3a15c12-ca1e-d7e3-0567-70c3314449d6";
  EXPECT_EQ(without({}, one + "+GPU-00000000-ca1e-d7e3-0567-70c3314449d6 GPU-a3a15c12 5d1c07a2"),
            "GPU-<uuid-1>+GPU-<uuid-2> GPU-<uuid-1> 5d1c07a2");
}

class Shrink : public ::testing::Test {
 protected:
  // A trial fails with that chance, and takes a second.
  Shrunk from(const Case& start, Rate seen, const std::function<double(const Axes&)>& chance,
              double budget_s = 1e6) {
    return shrink(start, seen, catalogue_, Seconds(budget_s), [&](const Case& what) {
      tried.push_back(what.axes);
      return ShrinkAttempt{std::bernoulli_distribution(chance(what.axes))(random_), Seconds(1)};
    });
  }

  [[nodiscard]] Case filled(const Case& what) const {
    return checked_plan(what, 20, catalogue_, "").cases[0];
  }
  [[nodiscard]] Case contention(std::int64_t processes) const {
    return filled({"contention", {{"processes", processes}}});
  }

  std::vector<Axes> tried;

 private:
  Catalogue catalogue_{{{.name = "fma", .axes = {integer_axis("iterations", 256, {1, 16384}, "")}},
                        {.name = "launch"},
                        {.name = "resize", .axes = image_axes()}}};
  std::mt19937 random_{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed): repeatable
};

Axes axes_in(const Shrunk& shrunk) {
  return shrunk.what.value_or(Case{}).axes;
}

TEST_F(Shrink, FindsAThresholdExactlyAndLowersTheRest) {
  const Shrunk shrunk =
      from(contention(200), {10, 10}, [](const Axes& axes) { return integer_at(axes, "processes") >= 43; });
  EXPECT_EQ(to_text(axes_in(shrunk)), "workload=launch processes=43 placement=one seconds=0.01");
  EXPECT_EQ(shrunk.rate.hits, 5);
  EXPECT_EQ(shrunk.rate.tries, 5);
}

TEST_F(Shrink, LeavesAllowancesAloneAndTriesOnlyCasesThatMakeSense) {
  const Case start = filled({"ceiling", {{"at_least", std::int64_t{100}}}});
  const Shrunk shrunk =
      from(start, {3, 3}, [](const Axes& axes) { return integer_at(axes, "at_least") > 8; });
  EXPECT_EQ(to_text(axes_in(shrunk)),
            "workload=launch at_least=9 host_reserve=10 limit=9 patience=10 start=ramp");
  for (const Axes& axes : tried) EXPECT_LE(integer_at(axes, "at_least"), integer_at(axes, "limit"));
}

TEST_F(Shrink, PutsGeneratedImagesInPlaceOfTheUsersFiles) {
  Case start = filled({"contention", {{"workload", "resize"}}});
  start.axes["images"] = "/data/photos";
  const Shrunk shrunk = from(start, {3, 3}, [](const Axes& axes) {
    return axes.contains("images") &&
           parse_image_size(text_at(axes, "images")).value_or(ImageSize{4000, 3000}).width > 500;
  });
  EXPECT_EQ(text_at(axes_in(shrunk), "images"), "750x500");
}

TEST_F(Shrink, KeepsAnIntermittentFaultWithoutMakingItRare) {
  int smallest = 0;
  int rare = 0;
  for (int round = 0; round < 100; ++round) {
    const Axes axes = axes_in(from(contention(16), {4, 20}, [](const Axes& now) {
      return integer_at(now, "processes") >= 4 ? 0.2 : 0.02;
    }));
    if (axes.empty()) continue;
    smallest += integer_at(axes, "processes") == 4 ? 1 : 0;
    rare += integer_at(axes, "processes") < 4 ? 1 : 0;
  }
  EXPECT_GE(smallest, 50);
  EXPECT_LE(rare, 1);
}

TEST_F(Shrink, SaysWhenTheFaultIsGoneAndWhenTimeRanOut) {
  const Shrunk gone = from(contention(8), {5, 5}, [](const Axes& /*axes*/) { return 0; });
  EXPECT_FALSE(gone.what);
  EXPECT_THAT(gone.description, HasSubstr("did not come back in 10 trials"));

  tried.clear();
  const auto two_or_more = [](const Axes& axes) { return integer_at(axes, "processes") >= 2; };
  EXPECT_THAT(from(contention(8), {5, 5}, two_or_more, 12).description,
              HasSubstr("budget cut the search short"));
  EXPECT_LE(tried.size(), 12);
}

TEST(Shrinking, NeedsTheRunsVariablesAndDevices) {
  Bundle bundle = bundle_on(1, "AMD EPYC");
  bundle.host.env = {{"POCL_DEVICES", "only in the run"}};
  EXPECT_THAT([&] { same_driver(bundle, {}); }, ThrowsMessage<std::runtime_error>(HasSubstr("POCL_DEVICES")));

  EXPECT_NO_THROW(check_same_devices(bundle, bundle.driver));
  EXPECT_THROW(check_same_devices(bundle, bundle_on(1, "Xeon").driver), std::runtime_error);
  DriverRecord basic = bundle.driver;
  basic.devices[0].name = "basic-AMD EPYC";
  EXPECT_THROW(check_same_devices(bundle, basic), std::runtime_error);
}

TEST(Replay, ACeilingThatTheHostCutShortIsNoPass) {
  Trial trial{.outcome = Outcome::pass,
              .lower_bounds = {"max_processes"},
              .observed = Observation{.resource = "host-memory"}};
  EXPECT_THAT(obstacle_in(trial).value_or(""), HasSubstr("ran short of host-memory"));
  trial.observed = {.resource = "limit"};
  EXPECT_FALSE(obstacle_in(trial));
}

TEST(Replay, FewerDevicesWillNotDo) {
  EXPECT_THAT([] { cell_for({}, bundle_on(4, "A"), bundle_on(2, "A").driver, std::nullopt, Catalogue({})); },
              ThrowsMessage<std::runtime_error>(HasSubstr("uses 4 devices")));
}

TEST(Replay, ABoundIsRoundedUpAndNeedsTheFaultToHaveHadItsChance) {
  const Bundle bundle = bundle_on(1, "A");
  // 1 - 0.05^(1/5) is 45.07%.
  EXPECT_THAT(explain(bundle, {.tries = 5, .passed = 5}), HasSubstr("under 46%"));
  const ReplayCounts unplanted{.tries = 5, .passed = 5, .unplanted = {"clFlush:crash"}};
  EXPECT_FALSE(rate_bound(bundle, unplanted));
  EXPECT_THAT(explain(bundle, unplanted), HasSubstr("planted fault (clFlush:crash) was not used"));
  EXPECT_THAT(explain(bundle, {.signatures = {"hang"}}),
              HasSubstr("never tried, since another failure came first: hang"));
}

TEST(BundledPlan, KeepsAnyTextOfTheCommand) {
  const std::string text = "a \"b\" 'c' \\ \n\t\x7f\x1b \u00e9\u2028";
  const Command command{.run = {"job", text, ""}, .env = {{text, text}}, .folder = text};
  const auto plan = toml::parse(plan_text({.rate = {1, 1}}, {"contention", {{command_axis, text}}, command}));
  EXPECT_EQ(plan["case"][0][command_axis].value<std::string>(), text);
  const auto written = plan["command"][text];
  EXPECT_EQ(written["run"][1].value<std::string>(), text);
  EXPECT_EQ(written["run"][2].value<std::string>(), "");
  EXPECT_EQ(written["env"][text].value<std::string>(), text);
  EXPECT_EQ(written["folder"].value<std::string>(), text);
}

TEST(Replay, WhatWasRemovedIsNoDifference) {
  const Bundle bundle{.host = {.os = "A", .kernel = "6.1-<user>", .env = {{"POCL_KEY", "<secret>"}}}};
  const Sitting here{.host = {.os = "B", .kernel = "6.1-alice"}, .drivers = {{}}};
  std::vector<std::string> labels;
  for (const auto& row : differences(bundle, {.manifest = {.sittings = {here}}})) labels.push_back(row.what);
  EXPECT_THAT(labels, ElementsAre("operating system", "variable POCL_KEY"));
}

TEST(Trust, ManyProcessesAndLongHangsNeedConsent) {
  const Catalogue catalogue({{.name = "fma"}});
  const auto consent_items = [&](const Case& what, const std::vector<std::string>& inject,
                                 std::size_t tries) {
    return resource_consent_items({}, checked_plan(what, 120, catalogue, ""), inject, tries, catalogue);
  };
  EXPECT_THAT(consent_items({"ceiling", {{"limit", std::int64_t{64}}}}, {}, 5), IsEmpty());
  EXPECT_THAT(consent_items({"ceiling", {{"limit", std::int64_t{65}}}}, {}, 5),
              ElementsAre("limit=65 (over 64 processes)"));
  // Twenty of these take 340 s.
  const Case slow{"ceiling", {{"limit", std::int64_t{64}}}};
  EXPECT_THAT(consent_items(slow, {}, 20), IsEmpty());
  EXPECT_THAT(consent_items(slow, {"clFlush:hang"}, 20), ElementsAre(HasSubstr("with up to 3 hangs")));
}

TEST(Replay, AFaultThatIsStillThereSeldomEscapes) {
  EXPECT_EQ(tries_for({10, 10}), 5);
  // 2 / (14 * 15) is the first of 2 / ((n + 1)(n + 2)) under 1%.
  EXPECT_EQ(tries_for({1, 1}), 13);
  EXPECT_LT(std::pow(0.8, tries_for({4, 20})), 0.01);
  EXPECT_EQ(tries_for({1, SIZE_MAX}), 1000);
}

}  // namespace
}  // namespace clrig::bundle

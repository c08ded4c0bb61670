#include <fcntl.h>
#include <gmock/gmock.h>

#include "harness/cluster/job_secrets.hpp"
#include "harness/masking/command_secrets.hpp"
#include "harness/masking/secret_names.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/os/files.hpp"
#include "harness/plan/commands.hpp"
#include "harness/process/output_tail.hpp"
#include "harness/util/errors.hpp"

namespace clrig::masking {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;
using Pairs = std::vector<std::pair<std::string, std::string>>;

constexpr const char* made_up = "Mq7made9up2Xk4Tz81Lw";

std::string with_known(const std::string& secret, const std::string& text) {
  SecretSet known;
  known.add(secret);
  return known.masked(text);
}

Case case_of(const DraftCommand& draft) {
  return {"contention", {{command_axis, draft.name}}, draft.command};
}

TEST(Masking, ANameAndItsValueTellASecret) {
  for (const auto& [name, value] : Pairs{{"CI_JOB_TOKEN", "abc123"},
                                         {"NEO4J_PASSWORD", "neo"},
                                         {"--password", "1234"},
                                         {"accessToken", "abcdef"},
                                         {"DB_PASS", "fish"},
                                         {"--key", "hunter2"},
                                         {"API_KEY_2", "abcd"},
                                         {"LICENSE", "1234-5678-9012"},
                                         {"AWS_SECRET_ACCESS_KEY", "/made/up+key"}})
    EXPECT_TRUE(is_secret(name, value)) << name;
}

TEST(Masking, SettingsAreNotSecrets) {
  for (const auto& [name, value] : Pairs{{"TOKEN", "1"},
                                         {"--max-tokens", "1000000"},
                                         {"--tokens", "128,256,512"},
                                         {"--tokenizer", "sentencepiece"},
                                         {"--eos-token", "128001"},
                                         {"ms_per_token", "12.5"},
                                         {"-pass", "2"},
                                         {"--sort-key", "timestamp"},
                                         {"BUILDKITE_STEP_KEY", "benchmark"},
                                         {"--key", "uint32"},
                                         {"--keys", "16777216"},
                                         {"--password-file", "passwords"},
                                         {"--token", "$CI_JOB_TOKEN"},
                                         {"SSH_AUTH_SOCK", "agent.1234"},
                                         {"GOOGLE_APPLICATION_CREDENTIALS", "/etc/service-account"},
                                         {"NEOReadDebugKeys", "1"},
                                         {"PWD", "/gone"}})
    EXPECT_FALSE(is_secret(name, value)) << name;
}

TEST(Masking, ASecretShowsItselfByItsForm) {
  for (const auto& [text, clean] :
       Pairs{{"GET /a?token=abc123&n=5 /b?sig=abc123", "GET /a?token=<secret>&n=5 /b?sig=<secret>"},
             {"curl -H 'Authorization: Basic Ym9iOng=' -v", "curl -H 'Authorization: <secret>' -v"},
             {"glpat-made-up-000000000 AKIAMADEUP0000000000.", "<secret> <secret>."},
             {"a\n-----BEGIN RSA PRIVATE KEY-----\nmade\nup\n-----END RSA PRIVATE KEY-----\nb",
              "a\n<secret>\nb"},
             {"token: 0123456789madeup0 ok", "token: <secret> ok"}}) {
    EXPECT_EQ(SecretSet().masked(text), clean);
    EXPECT_EQ(SecretSet().masked(clean), clean);
  }
  const std::string ordinary =
      "ssh://git@example.org 1920:1080@60 hf_model_checkpoint_large sk-learn-benchmark-large tokens: 512 "
      "d41d8cd98f00b204e9800998ecf8427e http://example.org:8080/a@b";
  EXPECT_EQ(SecretSet().masked(ordinary), ordinary);
}

TEST(Masking, AKnownSecretGoesWhereverItLiesInBase64) {
  // Of the secret alone, with a line break after it, and after "a:" and "abc:".
  EXPECT_EQ(with_known("Mq7made9up2X", "TXE3bWFkZTl1cDJY TXE3bWFkZTl1cDJYCg== YTpNcTdtYWRlOXVwMlg="),
            "<secret> <secret>Cg== YTp<secret>g=");
  EXPECT_EQ(with_known("Mq7made9up2X", "YWJjOk1xN21hZGU5dXAyWA=="), "YWJjOk<secret>A==");
}

TEST(Masking, AKnownSecretGoesWhenEncodedCutOrBroken) {
  EXPECT_EQ(with_known("made\"up/9", R"(made%22up%2F9 "made\"up/9")"), R"(<secret> "<secret>")");
  EXPECT_EQ(with_known(made_up, "2Xk4Tz81Lw, then Mq7made9up"), "<secret>, then <secret>");
  EXPECT_EQ(with_known(made_up, "a Mq7maan error\nde9up2Xk4Tz81Lw b"), "a <secret>an error\n<secret> b");
  EXPECT_EQ(with_known("fish42", "fish42 catfish421"), "<secret> catfish421");
}

TEST(Masking, TheTailOfOutputHasNoPartOfASecret) {
  known_secrets().add(made_up);
  const fs::path path = fs::temp_directory_path() / ("output-tail-" + std::to_string(::getpid()));
  OutputTail tail(path);
  const Descriptor writer = open_file(path, O_WRONLY);
  fs::remove(path);
  const auto write = [&](const std::string& bytes) {
    write_all(writer, bytes, path);
    tail.drain();
  };
  write("a Mq7made9");
  write(std::string("up2Xk4Tz81Lw\0b\n", 15));
  EXPECT_EQ(tail.text(), "a <secret>\\x00b\n");

  // The last 64 KiB begin with the last 12 letters of a token that only its form gives away.
  write("ghp_made0up0for0this0test");
  for (int line = 0; line < 4; ++line) write(std::string(16381, '\n'));
  EXPECT_THAT(tail.text(), StartsWith("<secret>\n\n"));
}

TEST(Masking, ACommandIsStoredMaskedAndRunWhole) {
  const std::vector<std::string> words{"sh", "-c", "job --token abc123def -n 5", "--password", "two words"};
  const DraftCommand draft = command_from_flags(words, {"env=MADE_UP_PASSWORD=fish77", "env=COPY=fish77"});
  EXPECT_EQ(draft.name, "sh -c 'job --token <secret> -n 5' --password '<secret>'");
  EXPECT_EQ(draft.command.env, (Environment{{"COPY", "<secret>"}, {"MADE_UP_PASSWORD", "<secret>"}}));
  const Command whole = command_with_secrets(case_of(draft)).value_or(Command{});
  EXPECT_EQ(whole.run, words);
  EXPECT_EQ(whole.env.at("COPY"), "fish77");
}

TEST(Masking, AMarkIsNeverGivenToAProgram) {
  const DraftCommand draft = command_from_flags({"job", "-p", "<secret>"}, {"secrets=MADE_UP_SOURCE"});
  EXPECT_THAT([&] { command_with_secrets(case_of(draft)); },
              ThrowsMessage<UsageError>(HasSubstr("set MADE_UP_SOURCE (the argument after -p)")));
  ::setenv("MADE_UP_SOURCE", "given-later", 1);
  EXPECT_THAT(command_with_secrets(case_of(draft)).value_or(Command{}).run,
              ElementsAre("job", "-p", "given-later"));
  ::unsetenv("MADE_UP_SOURCE");
  EXPECT_THAT(masked("it said given-later"), EndsWith("said <secret>"));
}

TEST(Masking, TwoCommandsThatDifferOnlyInASecretAreNotTakenForOne) {
  command_from_flags({"twin", "--password", "first-one"}, {});
  EXPECT_NO_THROW(command_from_flags({"twin", "--password", "first-one"}, {}));
  EXPECT_THROW(command_from_flags({"twin", "--password", "second-one"}, {}), UsageError);
}

TEST(Masking, HtCondorJobsReadSecretsFromAPrivateFileThatDoesNotLast) {
  const fs::path state_home = fs::temp_directory_path() / ("job-secrets-" + std::to_string(::getpid()));
  ::setenv("XDG_STATE_HOME", state_home.c_str(), 1);
  const Driver driver{.name = "licensed", .env = {{"LICENSE_TOKEN", made_up}}};
  ClusterState state{.token = "0", .request = {.scheduler = SchedulerKind::htcondor}};
  state.settings.drivers = {{.name = driver.name, .env = masked_variables(driver.env)}};
  {
    const JobSecrets secrets({}, {driver}, state);
    EXPECT_EQ(fs::status(state.settings.secrets_file.value_or("")).permissions(), owner_only);
    JobSpec order{.settings = state.settings};
    receive_secrets(order);
    EXPECT_EQ(order.settings.drivers.at(0).env, driver.env);
  }
  EXPECT_TRUE(fs::is_empty(state_home / "clrig"));
  ::unsetenv("XDG_STATE_HOME");
  fs::remove_all(state_home);
}

}  // namespace
}  // namespace clrig::masking

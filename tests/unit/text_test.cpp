#include "harness/util/text.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <csignal>

#include "harness/protocol/json.hpp"
#include "harness/trial/signature.hpp"

namespace clrig {
namespace {

TEST(Printable, KeepsTextAndEscapesTheRest) {
  EXPECT_EQ(printable("naïve 日本 🙂"), "naïve 日本 🙂");
  EXPECT_EQ(printable("\x1b[2J\n\xc2\x9b\xff\xc0\x80", "\n"), "\\x1b[2J\n\\xc2\\x9b\\xff\\xc0\\x80");
  EXPECT_EQ(printable("a\xe2\x80\xa8z"), R"(a\xe2\x80\xa8z)");
}

TEST(Printable, MakesAnyBytesValidTextWithNoControlsAndChangesThatNoFurther) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const std::string safe = printable(bytes);
    // The writer throws for text that is not UTF-8.
    RC_ASSERT(Json::parse(Json(safe).dump()) == safe);
    RC_ASSERT(std::ranges::none_of(safe, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }));
    RC_ASSERT(printable(safe) == safe);
  }));
}

TEST(QuotedWords, LeavesOnlySafeWordsBare) {
  EXPECT_EQ(quoted_words({"a=1", "", "it's", "é"}), R"(a=1 '' 'it'\''s' 'é')");
  EXPECT_EQ(quoted_words({"a b", "é'\n"}, Quoting::ascii), R"('a b' $'\303\251\047\012')");
}

TEST(Figure, HasFourDigitsAndNoExponent) {
  EXPECT_EQ(figure(1234567.8), "1234568");
  EXPECT_EQ(figure(0.00123456), "0.001235");
  EXPECT_EQ(figure(0.99999), "1.000");
}

TEST(StableHash, IsFnv1a) {
  EXPECT_EQ(stable_hash("foobar"), "85944171f73967e8");
}

std::string abort_signature(const std::string& output) {
  return signature_without_stack(
      Outcome::crash, {.phase = Phase::build, .signal = SIGABRT, .signal_name = "SIGABRT", .output = output});
}

TEST(Signature, IgnoresAddressesIdsAndPaths) {
  EXPECT_EQ(abort_signature("noise\n[412] /tmp/clrig-aB/k.so: bad block at 0x7f3a\n"),
            abort_signature("[98] /tmp/clrig-Zq/k.so: bad block at 0x55e1"));
  EXPECT_NE(abort_signature("bad block"), abort_signature("can't close resident module"));
}

TEST(Signature, IsTheSameWhicheverStepAFaultStrikes) {
  for (const Phase phase : {Phase::warmup, Phase::measure, Phase::verify}) {
    EXPECT_EQ(signature_without_stack(Outcome::hang, {.phase = phase, .call = "clFlush"}),
              "hang:work:clFlush");
  }
}

}  // namespace
}  // namespace clrig

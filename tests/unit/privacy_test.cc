#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "base/security/crypto.h"
#include "base/text.h"
#include "base/unicode.h"
#include "batch/privacy/mentions.h"
#include "judge/forgotten/likeness.h"
#include "types/secrecy.h"
#include "types/spelling/currency.h"

namespace elek {
namespace {

TEST(KeyedHash, IsTheHmacOfRfc4231) {
  KeyedHash hash("Jefe");
  hash.hex_of("an earlier text");
  EXPECT_EQ(hash.hex_of("what do ya want for nothing?"),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

TEST(Sealer, OpensOnlyWhatItsSecretSealed) {
  const Sealer sealer("one secret");
  const std::string sealed = sealer.seal("ann@example.org");
  EXPECT_FALSE(sealed.contains("ann"));
  EXPECT_EQ(sealed, sealer.seal("ann@example.org"));
  EXPECT_EQ(sealer.open(sealed), "ann@example.org");
  EXPECT_EQ(Sealer("another").open(sealed), std::nullopt);
  EXPECT_NE(Sealer("another").fingerprint(), sealer.fingerprint());
  for (std::size_t at = 0; at < sealed.size(); ++at) {
    std::string changed = sealed;
    ++changed[at];
    EXPECT_EQ(sealer.open(changed), std::nullopt) << at;
    EXPECT_EQ(sealer.open(sealed.substr(0, at)).value_or(""), "");
  }
}

TEST(ForgottenValue, IsFoundOnlyAsAWholeWord) {
  const auto has_it = [](std::string_view text) { return stands_alone(text, text.find("ann@x.org"), 9); };
  for (const char* text :
       {"ann@x.org", "1,ann@x.org,2", R"({"a":"ann@x.org"})", "ask ann@x.org.", R"(a\nann@x.org)"})
    EXPECT_TRUE(has_it(text)) << text;
  for (const char* text : {"joann@x.org", "jo.ann@x.org", "ann@x.org.uk"}) EXPECT_FALSE(has_it(text)) << text;
}

std::string likeness_of(std::string_view text) {
  std::string spare;
  return std::string(likeness(text, spare));
}

// Stores keep digests of these results.
TEST(Likeness, IsOneForAllSpellings) {
  for (const char* text : {"Jörn Örnek", " JÖRN ÖRNEK\t", "Jo\u0308rn O\u0308rnek", R"(J\u00f6rn \u00D6rnek)",
                           R"(J\\u00f6rn \\u00d6rnek)", "J\xf6rn \xd6rnek", R"(J\xf6rn \xd6rnek)",
                           "JÃ¶rn Ã–rnek", "J%C3%B6rn%20%C3%96rnek", "J&ouml;rn &#214;rnek"})
    EXPECT_EQ(likeness_of(text), "jörn örnek") << text;
  EXPECT_EQ(likeness_of(R"(\ud83d\ude00 \"a\"\/)"), "😀 \"a\"/");
  EXPECT_EQ(likeness_of("JohnSmith84"), "johnsmith84");
  EXPECT_EQ(likeness_of("123E4567-e89b-12D3"), "123e4567-e89b-12d3");
}

TEST(Likeness, KeepsOthersApart) {
  EXPECT_NE(likeness_of(R"(corp\nina)"), likeness_of(R"(corp\tina)"));
  EXPECT_NE(likeness_of("Jörn"), likeness_of("Jorn"));
  for (const char* text : {"cus_9aB3xKq2", "100%", "r&d", R"(\u12)", "&#;", "ñü"})
    EXPECT_EQ(likeness_of(text), text);
}

TEST(Likeness, OfAnyBytesIsUtf8AndStandsInARecordWithThem) {
  std::mt19937 chance(1);  // NOLINT(*-random-generator-seed, cert-*): so that a failure comes again
  const std::vector<std::string> pieces{"a",   "B",     "ö", "Ö", "\xf6", "\\u00f6",
                                        "%41", "&amp;", "7", "-", "😀",   "Ã"};
  for (int round = 0; round < 2000; ++round) {
    std::string value = "x";
    for (auto count = chance() % 8; count > 0; --count) value += pieces[chance() % pieces.size()];
    const std::string like = likeness_of(value += 'y');
    EXPECT_TRUE(is_utf8(like)) << printable(value);
    EXPECT_TRUE(std::ranges::any_of(readings_of(fmt::format("1,{},2", value), ""),
                                    [&](const std::string& text) { return has_word(text, like); }))
        << printable(value);
  }
}

TEST(Likeness, HasReadingsInOtherEncodings) {
  EXPECT_TRUE(readings_of("\xc8\xe2\xe0\xed", "").contains("иван"));
  EXPECT_TRUE(readings_of("\xe9\xd7\xc1\xce", "koi8-r").contains("иван"));
  EXPECT_TRUE(readings_of(std::string_view("A\0n\0n\0", 6), "").contains("ann"));
}

TEST(Mentions, GoInAnySpellingAndNothingElseDoes) {
  Mentions mentions;
  mentions.add_name("jörn_o@x.org", true);
  mentions.add_name("7", true);
  mentions.add_value("Peru");
  EXPECT_EQ(mentions.without(R"(ask JÖRN\_O@x.org, or j\u00f6rn_o@x.org.)"),
            "ask (forgotten), or (forgotten).");
  EXPECT_EQ(mentions.without("&quot;peru&quot; in Peru, \"7\" in line 7"),
            "(forgotten) in Peru, (forgotten) in line 7");
  EXPECT_EQ(mentions.without("björn_o@x.org"), "björn_o@x.org");
}

TEST(Masking, TakesWhatIsQuoted) {
  const auto masked = [](std::string_view text) {
    return without_quoted(text, [](std::string_view word) { return word == "email"; });
  };
  EXPECT_EQ(masked(R"("Ann" is no "email", nor 'Bo')"), R"((masked) is no "email", nor (masked))");
  EXPECT_EQ(masked(R"(the file's "Ann "Bo" O"Neil" and "cut sh)"), "the file's (masked) and (masked)");
  EXPECT_EQ(masked(R"("{"a":"b"}" is JSON)"), "(masked) is JSON");
}

TEST(Currency, IsTakenOffOnlyIfItIsListed) {
  const std::vector<std::string> signs{"$", "US$", "kr."};
  EXPECT_EQ(without_currency("-US$ 5", signs), "-5");
  EXPECT_EQ(without_currency("5,50 KR.", signs), "5,50");
  EXPECT_EQ(without_currency("A$5", signs), std::nullopt);
  EXPECT_EQ(currency_beside("A$5"), "A$");
  EXPECT_EQ(currency_beside("12 kg"), "");
}

}  // namespace
}  // namespace elek

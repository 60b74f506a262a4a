#include <gtest/gtest.h>

#include "base/security/crypto.h"
#include "judge/forgotten.h"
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

#include "types/packing.h"

#include <gtest/gtest.h>

#include <cmath>

#include "store/sqlite/values.h"
#include "unit/chance.h"

namespace elek {
namespace {

Int128 random_exact(Chance& chance) {
  const UInt128 bits = (UInt128{chance.bits()} << 64U) | chance.bits();
  const auto size = static_cast<unsigned>(2 + chance.below(126));
  const auto magnitude = static_cast<Int128>((chance.one_in(4) ? ~UInt128{0} : bits) >> size);
  return chance.one_in(2) ? magnitude : -magnitude - static_cast<Int128>(chance.below(3));
}

template <typename T>
void expect_order_and_round_trip(Storage storage, T a, T b, Value (*make)(T), T (Value::*get)() const) {
  Buffer first;
  Buffer second;
  append_packed(first, make(a), storage);
  append_packed(second, make(b), storage);
  ASSERT_TRUE((first.view() <=> second.view()) == (a <=> b));
  ASSERT_GT(first.view(), std::string_view("\0", 1)) << "null sorts first";
  Value back;
  ASSERT_EQ(unpack(first.data(), storage, back), first.view().end());
  ASSERT_TRUE((back.*get)() == a);
}

TEST(Packing, BytesSortAsTheirValuesAndUnpackToThem) {
  Chance chance(1);
  const auto real = [&] {
    return std::ldexp(static_cast<double>(chance.below(7)) - 3, static_cast<int>(chance.below(400)) - 200);
  };
  for (int round = 0; round < 20'000 && !HasFailure(); ++round) {
    expect_order_and_round_trip<Int128>(Storage::exact, random_exact(chance), random_exact(chance),
                                        Value::exact, &Value::exact);
    expect_order_and_round_trip<double>(Storage::real, real(), -real(), Value::real, &Value::real);
    expect_order_and_round_trip<std::string_view>(Storage::text, chance.text("a\x01\xff", chance.below(4)),
                                                  chance.text("a\x01\xff", chance.below(4)), Value::text,
                                                  &Value::text);
  }
}

TEST(SqliteValues, EveryDecimalReadsBackExactly) {
  Chance chance(2);
  for (int round = 0; round < 50'000; ++round) {
    const int precision = 1 + static_cast<int>(chance.below(decimal_digits_max));
    const Type type{Kind::decimal, precision,
                    static_cast<int>(chance.below(static_cast<std::size_t>(precision) + 1))};
    const Int128 round_to = power_of_ten(static_cast<int>(chance.below(static_cast<std::size_t>(precision))));
    const Value value = Value::exact(random_exact(chance) % power_of_ten(precision) / round_to * round_to);
    sqlite::Spelling spelling{};
    ASSERT_EQ(to_text(stored_value(sqlite::to_sql(value, type, spelling), type), type), to_text(value, type));
  }
}

}  // namespace
}  // namespace elek

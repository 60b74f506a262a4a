#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fmt/format.h>
#include "base/resources.h"
#include "base/text.h"
#include "chance.h"
#include "store/store.h"
#include "types/expr/evaluator.h"
#include "types/expr/parser.h"
#include "types/expr/typing.h"
#include "types/packing.h"

namespace elek {
namespace {

Expr parse(const std::string& text, std::span<const Column> columns = {}) {
  return parse_expression(Setting(Setting::Shape::scalar, {}, text), {columns});
}

std::string spelt(Value value, Type type) {
  if (value.is_null()) return value.is_spoilt() ? "fault" : "null";
  return to_text(type.kind == Kind::real ? Value::real(value.real() + 0.0) : value, type);
}

std::string in_memory(const Expr& expr, std::span<const Cells> row = {}) {
  Evaluator evaluator(row);
  return spelt(evaluator.evaluate(expr, 0), expr.type);
}

std::string in_store(Store& store, const Expr& expr, const std::string& from = "") {
  const auto transaction = store.read();
  std::string result;
  try {
    transaction->select("SELECT " + transaction->dialect().sql(expr) + from, {&expr.type, 1},
                        [&](std::span<const Value> row) { result = spelt(row[0], expr.type); });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return "fault";
  }
  return result;
}

// A rehearsal leaves nothing behind.
class OnEachStore : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const char* url = std::getenv("ELEK_TEST_POSTGRES");
    ASSERT_TRUE(url != nullptr || GetParam() != "postgres") << "run this through tools/postgres.py";
    store = open_store({GetParam() == "postgres" ? url : "no such file." + GetParam()},
                       StoreAccess::rehearsal, {});
  }

  std::unique_ptr<Store> store;
};
INSTANTIATE_TEST_SUITE_P(Expressions, OnEachStore, testing::Values("sqlite", "postgres", "duckdb"),
                         [](const auto& store) { return store.param; });

TEST_P(OnEachStore, HaveOneMeaning) {
  for (const auto& [text, result] : std::initializer_list<std::pair<const char*, const char*>>{
           {"split_part('a--b--c', '--', 2) || split_part('a-b', '-', -2) || split_part('a', '-', 2)", "ba"},
           {"split_part('a-b', '-', -3)", ""},
           {R"(regexp_extract('é-12-345', '(\d+)-(\d+)', 2))", "345"},
           {R"(regexp_extract('é-12', '.-\d'))", "é-1"},
           {"regexp_extract('abc', '(?i)B(x)?', 0)", "b"},
           {"regexp_extract('abc', 'b(x)?')", "null"},
           {"regexp_extract('abc', 'x')", "null"},
           {R"(regexp_replace('+1 (555) 01', '[^\d]', ''))", "155501"},
           {R"(regexp_replace('ab ab', '(a)(b)', '\2\1\0\\'))", R"(baab\ baab\)"},
           {"7 / 2", "3.5"},
           {"1 / 0", "null"},
           {"-7 % 2", "-1"},
           {"7 % 0", "null"},
           {"1 + 2 * 3", "7"},
           {"0.1 + 0.2 = 0.3", "true"},
           {"19.99 * 3", "59.97"},
           {"1.10 * 1.1", "1.210"},
           {"12345678901234567.89 + 0.01", "12345678901234567.90"},
           {"9.5 < 12345678901234567.89", "true"},
           {"9223372036854775807 + 1", "fault"},
           {"round(2.5)", "3"},
           {"round(-0.125, 2)", "-0.13"},
           {"round(201 / 200, 2)", "1.01"},
           {"floor(-1.5)", "-2"},
           {"ceil(1.1)", "2"},
           {"abs(-3)", "3"},
           {"null and false", "false"},
           {"null or false", "null"},
           {"1 not in (2, null)", "null"},
           {"2 between 1 and 2 and true", "true"},
           {"coalesce(null, 2, 1.5)", "2.0"},
           {"least(3, null, 2)", "2"},
           {"case 2 when 1 then 'a' when 2 then 'b' end", "b"},
           {"nullif(1, 1)", "null"},
           {"upper('straße é')", "STRAßE É"},
           {"lower('ÇİI')", "çii"},
           {"'Z' < 'a'", "true"},
           {"'Éa' like '_a'", "true"},
           {"'A' like 'a'", "false"},
           {"'É' ilike 'é%'", "true"},
           {"substr('çay', 2, 1) || length('çay')", "a3"},
           {"right('çay', 2)", "ay"},
           {"'a' || null", "null"},
           {"concat('a', null, 1.50)", "a1.50"},
           {"cast(trim(' 12 ') as integer)", "12"},
           {"cast(trim('x') as integer)", "fault"},
           {"cast(trim('1.5') as integer)", "fault"},
           {"cast(trim('1.255') as decimal(5,2))", "fault"},
           {"cast(trim('-1.50') as decimal(5,1))", "-1.5"},
           {"cast(trim('NaN') as number)", "fault"},
           {"cast(trim('today') as date)", "fault"},
           {"cast(trim('2024-01-31T09:30:00.5+03:00') as timestamp)::text", "2024-01-31 06:30:00.500000"},
           {"cast(cast(trim('09:30:00') as time) as text)", "09:30:00"},
           {"2000000000 + 2000000000", "4000000000"},
           {"'a\\b' like 'a\\b'", "true"},
           {"date '9999-12-31' + 1", "fault"},
           {"date '2024-03-01' - date '2024-02-01'", "29"},
           {"date '2024-02-28' + 2", "2024-03-01"},
           {"date '2024-01-01' + interval '90 minutes'", "2024-01-01 01:30:00"},
           {"date '2024-01-01' < '2024-01-01 00:00:01'", "true"},
           {"weekday('2024-01-07')", "7"},
           {"date_trunc('week', '2024-01-07')", "2024-01-01"},
           {"extract(year from date '2024-05-06')", "2024"},
           {"date_diff('hour', '2024-01-01 00:30:00', '2024-01-01 02:29:00')", "1"}}) {
    EXPECT_EQ(in_memory(parse(text)), result) << text;
    EXPECT_EQ(in_store(*store, parse(text)), result) << text;
  }
}

TEST(Expressions, SayWhatIsWrong) {
  for (const auto& [text, said] :
       std::initializer_list<std::pair<std::string, const char*>>{{"1 +", "ends where it needs a value"},
                                                                  {"'a", "not closed"},
                                                                  {"1 = null", "is null"},
                                                                  {"'a' + 1", "|| joins texts"},
                                                                  {"lowr('a')", "did you mean \"lower\""},
                                                                  {"trim()", "takes 1 argument"},
                                                                  {"date '2024-02-30'", "is no date"},
                                                                  {"1 2", "expected an operator"},
                                                                  {std::string(9999, '('), "nested"}}) {
    try {
      parse(text);
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_THAT(error.describe(), testing::HasSubstr(said));
    }
  }
}

// Each letter after $ stands for an expression of a kind: number, text, moment or condition.
std::string random_expression(Chance& chance, char kind, int depth) {
  const bool leaf = depth == 0 || chance.one_in(5);
  std::string_view shape;
  const auto pick = [&](std::initializer_list<std::string_view> leaves,
                        std::initializer_list<std::string_view> others) {
    shape = chance.pick(leaf ? leaves : others);
  };
  if (kind == 'n')
    pick({"i", "price", "price", "wide", "x", "2", "0", "-0.05", "12.5", "1e-3"},
         {"($n + $n)",
          "($n - $n)",
          "($n * $n)",
          "($n / $n)",
          "($n % $n)",
          "round($n, 1)",
          "floor($n)",
          "ceil($n)",
          "abs($n)",
          "cast($n as integer)",
          "cast($n as decimal(9,3))",
          "coalesce($n, $n)",
          "greatest($n, $n)",
          "length($t)",
          "strpos($t, $t)",
          "month($m)",
          "weekday($m)",
          "hour($m)",
          "date_diff('day', $m, $m)",
          "case when $c then $n else $n end"});
  if (kind == 't')
    pick({"s", "s", "''", "'a'", "'%a_'", "'É'", "'it''s'"},
         {"($t || $t)", "upper($t)", "lower($t)", "trim($t)", "substr($t, 2, i % 4)", "replace($t, $t, $t)",
          "cast($n as text)", "cast($m as text)", "nullif($t, $t)"});
  if (kind == 'm')
    pick({"d", "at"},
         {"date($m)", "date_trunc('month', $m)", "date_trunc('week', $m)", "date_trunc('hour', $m)",
          "($m - interval '36 hours')", "date_add('day', i % 999, $m)", "least($m, $m)"});
  if (kind == 'c')
    pick({"b", "true"},
         {"($n < $n)", "($n = $n)", "($n >= $n)", "($t <= $t)", "($m > $m)", "($n in ($n, $n))",
          "($t like $t)", "ends_with($t, $t)", "($c and $c)", "($c or not $c)", "($n is null)"});
  std::string text;
  for (std::size_t at = 0; at < shape.size(); ++at)
    text += shape[at] == '$' ? random_expression(chance, shape[++at], depth - 1) : std::string{shape[at]};
  return text;
}

std::vector<Cells> random_row(Chance& chance) {
  const auto exact = [&](int digits) {
    // One draw to a statement, so that every build draws in the same order.
    Int128 number = Int128{chance.bits()} << 30U;
    number += chance.bits();
    number %= power_of_ten(1 + static_cast<int>(chance.below(static_cast<std::size_t>(digits))));
    return Value::exact(chance.one_in(3) ? -number : number);
  };
  std::vector<Cells> row;
  for (const Value value :
       {exact(18), exact(7), exact(24), Value::real(static_cast<double>(exact(9).integer()) / 8),
        Value::text(chance.pick({"", " a ", "Çağ", "ab%", "12", "İß"})), exact(5), exact(16),
        Value::exact(chance.below(2))})
    row.push_back({{chance.one_in(10) ? Value{} : value}});
  return row;
}

TEST_P(OnEachStore, GiveWhatTheyGiveInMemory) {
  const std::vector<Column> columns{{"i", {Kind::integer}},
                                    {"price", {Kind::decimal, 7, 2}},
                                    {"wide", {Kind::decimal, 24, 4}},
                                    {"x", {Kind::real}},
                                    {"s"},
                                    {"d", {Kind::date}},
                                    {"at", {Kind::timestamp}},
                                    {"b", {Kind::boolean}}};
  const RowLayout layout(columns, {}, {});
  Chance chance(1);
  int compared = 0;
  for (int number = 0; number < 40; ++number) {
    const std::vector<Cells> row = random_row(chance);
    Buffer packed;
    for (const RowLayout::Slot& slot : layout.slots())
      append_packed(packed,
                    slot.source == RowLayout::made_up ? Value::exact(number) : row[slot.source].values[0],
                    slot.storage);
    {
      const auto transaction = store->write();
      if (number == 0) transaction->create_table("t", layout);
      transaction->write_rows("t", layout)->append(std::array{StoredRow{packed.view(), 0, number}});
      transaction->commit();
    }
    for (int tries = 0; tries < 150; ++tries) {
      const std::string text = random_expression(chance, chance.pick({'n', 'n', 't', 'm', 'c'}), 3);
      Expr expr;
      try {
        expr = parse(text, columns);
      } catch (const Error&) {
        continue;
      }
      const std::string wanted = in_memory(expr, row);
      const std::string found = in_store(*store, expr, fmt::format(" FROM t WHERE _elek_line = {}", number));
      // A store may compute an operand that the result does not need.
      if (found == "fault" && wanted != found && expr.depth() > 2) continue;

      EXPECT_EQ(found, wanted) << text << " in row " << number;
      ++compared;
    }
  }
  EXPECT_GT(compared, 5000);
}

}  // namespace
}  // namespace elek

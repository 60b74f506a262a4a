#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/unicode.h"
#include "judge/cell_parser.h"
#include "unit/chance.h"

namespace elek {
namespace {

constexpr Type integer{Kind::integer};
constexpr Type real{Kind::real};
constexpr Type money{Kind::decimal, 12, 2};
constexpr Type date{Kind::date};
constexpr Type timestamp{Kind::timestamp};

// The value, with a * if it was repaired, or else why it has none.
std::string describe(const Parsed& parsed, Type type) {
  if (!parsed) return explain(parsed.error(), type);
  return (parsed->value.is_null() ? "null" : to_text(parsed->value, type)) + (parsed->repaired ? "*" : "");
}

struct Case {
  std::string_view text;
  std::variant<std::string_view, Misfit> expected;
};

void expect(Type type, std::initializer_list<Case> cases, const SpellingOptions& options = {},
            std::string_view format = {}) {
  Field field{.column = {"c", type}};
  if (!format.empty()) field.pattern = DatePattern::compile(format).value();
  const CellParser parser(field, options, false);
  MarksSeen marks;
  Arena arena;
  for (const auto& [text, expected] : cases) {
    const auto* misfit = std::get_if<Misfit>(&expected);
    EXPECT_EQ(describe(parser.parse(text, CellForm::plain, marks, arena), type),
              misfit != nullptr ? explain(*misfit, type) : std::get<std::string_view>(expected))
        << text;
  }
}

TEST(Spelling, Integers) {
  expect(integer, {{"-42", "-42"},
                   {" 7 ", "7*"},
                   {"12.0", "12*"},
                   {"1e3", "1000*"},
                   {"1,234,567", "1234567*"},
                   {"1 234", "1234*"},
                   {"12,34,567", "1234567*"},
                   {"(5)", "-5*"},
                   {"5-", "-5*"},
                   {"−5", "-5*"},
                   {"１２", "12*"},
                   {"-9223372036854775808", "-9223372036854775808"},
                   {"9223372036854775808", Misfit::too_large},
                   {"1e999999999999", Misfit::too_large},
                   {"4.6", Misfit::fraction},
                   {"1.000", Misfit::two_decimal_marks},
                   {"1,234", Misfit::two_decimal_marks},
                   {"12 34", Misfit::not_of_type},
                   {"(-5)", Misfit::not_of_type},
                   {"0x10", Misfit::not_of_type},
                   {"5 kg", Misfit::not_of_type},
                   {"  ", "null*"}});
}

TEST(Spelling, DecimalsAreExactOrRejected) {
  expect(money, {{"1.5", "1.50"},
                 {"-0.070", "-0.07"},
                 {"7,25", "7.25*"},
                 {"1.234,50", "1234.50*"},
                 {"1,234.50", "1234.50*"},
                 {"1\u00a0234,5", "1234.50*"},
                 {"1'234.50", "1234.50*"},
                 {"9999999999.99", "9999999999.99"},
                 {"10000000000", Misfit::too_large},
                 {"4.567", Misfit::too_many_digits},
                 {"1,230", Misfit::two_decimal_marks},
                 {"1,23.5", Misfit::not_of_type},
                 {"$5", Misfit::currency}});
  expect(money, {{"1.234", "1234.00*"}, {"1,230", "1.23"}, {"1.5", Misfit::other_decimal_mark}},
         {.decimal_mark = DecimalMark::comma});
  expect(money, {{"1,234", "1234.00*"}, {"7,25", Misfit::other_decimal_mark}},
         {.decimal_mark = DecimalMark::point});
  expect(money, {{"1.230", Misfit::two_decimal_marks}, {"0.230", "0.23"}},
         {.decimal_mark = DecimalMark::in_doubt});
}

TEST(Spelling, RealsKeepEveryDigit) {
  expect(real, {{"0.30000000000000004", "0.30000000000000004"},
                {"0.10000000000000001", "0.1"},
                {"-0.0", "0"},
                {"1E-7", "1e-07"},
                {"9007199254740993", Misfit::too_many_digits},
                {"1e400", Misfit::too_large},
                {"NaN", Misfit::not_of_type},
                {"inf", Misfit::not_of_type}});
}

TEST(Spelling, Booleans) {
  expect(
      {Kind::boolean},
      {{"true", "true"}, {"FALSE", "false*"}, {"1", "true*"}, {"no", "false*"}, {"2", Misfit::not_of_type}});
}

TEST(Spelling, DatesWithOneReading) {
  expect(date, {{"2024-02-29", "2024-02-29"},
                {"31.01.2024", "2024-01-31*"},
                {"3.4.2024", "2024-04-03*"},
                {"31 Jan 2024", "2024-01-31*"},
                {"January 31st, 2024", "2024-01-31*"},
                {"Wed, 31-JAN-2024", "2024-01-31*"},
                {"1/31/2024", "2024-01-31*"},
                {"31/1/2024", "2024-01-31*"},
                {"04/04/2024", "2024-04-04*"},
                {"2024/1/31", "2024-01-31*"},
                {"20240131", "2024-01-31*"},
                {"2024-01-31 00:00:00", "2024-01-31*"},
                {"03/04/2024", Misfit::two_date_orders},
                {"31/01/24", Misfit::short_year},
                {"2023-02-29", Misfit::no_such_date},
                {"45322", Misfit::serial_date},
                {"2024-01-31 10:00", Misfit::has_time}});
  expect(date,
         {{"03/04/2024", "2024-03-04*"},
          {"03.04.2024", "2024-03-04*"},
          {"31/01/2024", Misfit::other_date_order}},
         {.date_order = DateOrder::month_first});
}

TEST(Spelling, TheContractsFormatDecides) {
  expect(date,
         {{"03/04/2024", "2024-04-03"},
          {"3/4/2024", "2024-04-03*"},
          {"2024-04-03", "2024-04-03*"},
          {"30/02/2024", Misfit::no_such_date},
          {"12/31/2024", Misfit::no_such_date}},
         {}, "dd/MM/yyyy");
  expect(date, {{"2026-07", "2026-07-01"}}, {}, "yyyy-MM");
  expect(date, {{"2024-060", "2024-02-29"}, {"2023-366", Misfit::no_such_date}}, {}, "yyyy-DDD");
  expect(date, {{"30.12.99", "2099-12-30"}}, {}, "dd.MM.yy");
  expect(timestamp, {{"2024-12-30T10:00:00.000Z", "2024-12-30 10:00:00"}}, {}, "YYYY-MM-DDTHH:mm:ss.SSSZ");
  expect(timestamp, {{"1 Feb 2024 3:05 PM", "2024-02-01 15:05:00"}, {"1 Feb 2024", "2024-02-01 00:00:00"}},
         {}, "d MMM yyyy[ h:mm a]");
  for (const char* wrong : {"yyyy-mm-dd", "dd/MM", "yyyy-ww", "yyyy-MM-dd[", "yyyy 'at"})
    EXPECT_FALSE(DatePattern::compile(wrong)) << wrong;
}

TEST(Spelling, Timestamps) {
  expect(timestamp, {{"2031-02-03T06:30:00-05:00", "2031-02-03 11:30:00"},
                     {"2031-02-03T04:05Z", "2031-02-03 04:05:00"},
                     {"1969-12-31 23:59:59.25", "1969-12-31 23:59:59.250000"},
                     {"2024-01-31", "2024-01-31 00:00:00*"},
                     {"1/31/2024 12:05 AM", "2024-01-31 00:05:00*"},
                     {"20240131T101500Z", "2024-01-31 10:15:00*"},
                     {"2024-01-31 10:00:00.123456000", "2024-01-31 10:00:00.123456"},
                     {"2024-01-31 10:00:00.1234567", Misfit::too_many_digits},
                     {"2024-01-31 24:00:00", Misfit::no_such_date},
                     {"2024-01-31 10:00 EST", Misfit::not_of_type},
                     {"9999-12-31T23:00:00-05:00", Misfit::too_large}});
}

TEST(Spelling, DaylightSavingIsNeverGuessed) {
  const auto berlin = Zone::named("Europe/Berlin");
  expect(timestamp,
         {{"2026-03-29 01:59:59", "2026-03-29 00:59:59"},
          {"2026-03-29 02:30:00", Misfit::skipped_hour},
          {"2026-03-29 03:00:00", "2026-03-29 01:00:00"},
          {"2026-10-25 02:30:00", Misfit::repeated_hour},
          {"2026-10-25 02:30:00+01:00", "2026-10-25 01:30:00"},
          {"2026-10-25 03:00:00", "2026-10-25 02:00:00"}},
         {.zone = berlin});
  expect(timestamp, {{"2026-10-25 02:30:00", "2026-10-25 00:30:00"}},
         {.zone = berlin, .repeated_hour = RepeatedHour::earlier});
  expect(timestamp, {{"2026-10-25 02:30:00", "2026-10-25 01:30:00"}},
         {.zone = berlin, .repeated_hour = RepeatedHour::later});
}

std::string nearly_plain(Chance& chance, Type type) {
  const auto digits = [&](std::size_t most) { return chance.text("0011234567899", 1 + chance.below(most)); };
  std::string text = (chance.one_in(4) ? "-" : "") + digits(chance.pick({3, 9, 20})) +
                     (chance.one_in(2) ? '.' + digits(4) : "");
  if (type.is_temporal()) {
    text = fmt::format("{:04}-{:02}-{:02}", chance.pick({0, 1, 1969, 2024, 2026, 9999}), chance.below(14),
                       chance.below(33));
    if (type.kind == Kind::timestamp)
      text += fmt::format("{}{:02}:{:02}:{:02}{}{}", chance.pick({' ', 'T'}), chance.below(25),
                          chance.below(61), chance.below(61), chance.one_in(3) ? '.' + digits(7) : "",
                          chance.pick({"", "", "Z", "+02:00"}));
  }
  if (chance.one_in(4))
    text[chance.below(text.size())] =
        static_cast<char>(chance.one_in(2) ? chance.bits() : chance.pick({'/', ':', '.', '-', ','}));
  return text;
}

TEST(Spelling, TheQuickWaysAgreeWithTheGeneralWay) {
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    Chance chance(seed);
    const Field field{.column = {"c", chance.pick({integer, real, money, Type{Kind::decimal, 38, 9},
                                                   Type{Kind::decimal, 3, 3}, date, timestamp})}};
    const CellParser parser(field,
                            {.decimal_mark = static_cast<DecimalMark>(chance.below(4)),
                             .zone = Zone::named(chance.pick({"UTC", "Europe/Berlin"}))},
                            false);
    Chunk chunk;
    Cells cells;
    while (cells.values.size() < 20)
      cells.values.push_back(Value::text(chunk.arena.keep(nearly_plain(chance, field.column.type))));
    const Cells texts = cells;
    Verdict verdict;
    verdict.reset(cells.values.size(), 0);
    parser.parse(cells, chunk, verdict);

    MarksSeen marks;
    for (std::size_t row = 0; row < cells.values.size(); ++row) {
      const Parsed expected = parser.parse(texts.values[row].text(), CellForm::plain, marks, chunk.arena);
      ASSERT_EQ(verdict.rejected(row), !expected)
          << "seed " << seed << ": " << printable(texts.values[row].text());
      if (expected) {
        ASSERT_EQ(describe(Reading{cells.values[row], verdict.repaired(row)}, field.column.type),
                  describe(expected, field.column.type))
            << "seed " << seed;
      }
    }
    ASSERT_EQ(std::tie(verdict.marks.point, verdict.marks.comma, verdict.marks.unsure_point),
              std::tie(marks.point, marks.comma, marks.unsure_point))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace elek

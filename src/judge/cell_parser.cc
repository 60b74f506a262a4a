#include "judge/cell_parser.h"

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "types/spelling/conversion.h"
#include "types/spelling/currency.h"
#include "types/spelling/quick.h"

namespace elek {

CellParser::CellParser(const Field& field, const SpellingOptions& options, bool composes, bool is_uuid)
    : field_(field),
      type_(field.column.type),
      strict_(options.strict),
      refuses_leading_zeros_(options.refuses_leading_zeros),
      composes_(composes && options.composes_keys),
      is_uuid_(is_uuid),
      decimal_mark_(options.decimal_mark),
      style_{field.pattern, options.date_order, options.zone.value_or(field.zone.value_or(Zone{})),
             options.repeated_hour, options.doubts_dots},
      null_values_(options.null_values.in(field.column)),
      currency_(options.currency) {
  may_null_a_value_ = std::ranges::any_of(null_values_, [&](const std::string& marker) {
    return type_.storage() == Storage::text || std::ranges::any_of(marker, is_digit) || parse_boolean(marker);
  });
  if (type_.storage() == Storage::text) return;
  // A marker such as "n/a" that the contract lists as missing has no other value in a typed column.
  MarksSeen unused;
  for (const Rule& rule : field.rules)
    if (const auto* present = std::get_if<Present>(&rule.tests.front()))
      for (const std::string& marker : present->missing.texts)
        if (!read_typed(marker, CellForm::plain, unused)) null_values_.push_back(marker);
}

bool CellParser::means_null(std::string_view text) const {
  return !null_values_.empty() && std::ranges::contains(null_values_, trim(text));
}

Parsed CellParser::read_text(std::string_view text, CellForm form, Arena& arena) const {
  if (form == CellForm::nested) return std::unexpected(Misfit::wrong_json_kind);
  if (is_uuid_) {
    const auto bytes = uuid_bytes(trim(text));
    if (!bytes) return std::unexpected(Misfit::not_a_uuid);
    const std::string_view usual = arena.keep(uuid_text(*bytes));
    return Reading{Value::text(usual), usual != text};
  }
  if (composes_ && !is_ascii(text))
    if (const std::string composed = compose(text); composed != text)
      return Reading{Value::text(arena.keep(composed)), true};
  return Reading{Value::text(text), form == CellForm::number || form == CellForm::boolean};
}

Parsed CellParser::read_number(std::string_view text, DecimalMark mark, MarksSeen& marks) const {
  const auto bare = currency_.empty() ? std::nullopt : without_currency(text, currency_);
  Parsed parsed = parse_number(bare ? *bare : text, type_, mark, marks);
  if (parsed && bare && !strict_) parsed->repaired = true;
  if (!parsed && parsed.error() == Misfit::not_of_type && !currency_beside(bare ? *bare : text).empty())
    return std::unexpected(Misfit::currency);
  return parsed;
}

Parsed CellParser::read_typed(std::string_view text, CellForm form, MarksSeen& marks) const {
  if (form == CellForm::nested || (form == CellForm::boolean && type_.kind != Kind::boolean))
    return std::unexpected(Misfit::wrong_json_kind);
  // A stored moment is in UTC and ISO, whatever the sender's are in.
  if (type_.is_temporal())
    return parse_moment(text, type_.kind, form == CellForm::carried ? MomentStyle{} : style_, marks);
  if (type_.is_numeric() && type_.kind != Kind::real && form != CellForm::number && is_shortened(text))
    return std::unexpected(Misfit::shortened);
  if (type_.is_numeric() && refuses_leading_zeros_ && is_padded_code(text))
    return std::unexpected(Misfit::leading_zero);
  // JSON's own numbers have a point, whatever its strings have.
  Parsed parsed =
      type_.kind == Kind::boolean
          ? parse_boolean(text)
          : read_number(text, form == CellForm::number ? DecimalMark::point : decimal_mark_, marks);
  if (parsed && form == CellForm::string) parsed->repaired = true;
  return parsed;
}

Parsed CellParser::read(std::string_view text, CellForm form, MarksSeen& marks, Arena& arena) const {
  if (!is_ascii(text) && !is_utf8(text)) return std::unexpected(Misfit::not_utf8);
  if (text.contains('\0')) return std::unexpected(Misfit::has_nul);
  if (means_null(text)) return Reading{};
  if (form == CellForm::unreadable)
    return std::unexpected(text.starts_with('#')   ? Misfit::error_cell
                           : text.starts_with('=') ? Misfit::formula_without_result
                                                   : Misfit::no_value);
  if (type_.kind == Kind::text) return read_text(text, form, arena);
  const bool takes_any_json = field_.takes_any_json();
  if (takes_any_json && form == CellForm::string) {
    std::string quoted;
    append_json_string(quoted, text);
    return Reading{Value::text(arena.keep(quoted))};
  }
  const std::string_view trimmed = trim(text);
  if (trimmed.empty()) return Reading{{}, true};
  if (type_.kind == Kind::json) {  // which is read by a NestedJudge
    if (!takes_any_json && form != CellForm::plain && form != CellForm::nested)
      return std::unexpected(Misfit::wrong_json_kind);
    return Reading{Value::text(trimmed)};
  }
  Parsed parsed = read_typed(trimmed, form, marks);
  if (parsed && trimmed.size() != text.size()) parsed->repaired = true;
  return parsed;
}

Parsed CellParser::parse(std::string_view text, CellForm form, MarksSeen& marks, Arena& arena) const {
  const Parsed parsed = read(text, form, marks, arena);
  if (parsed && parsed->repaired && strict_) return std::unexpected(Misfit::needs_repair);
  return parsed;
}

void CellParser::parse_generally(Cells& cells, std::size_t row, Chunk& chunk, Verdict& verdict) const {
  Value& value = cells.values[row];
  const auto index = static_cast<std::uint32_t>(row);
  if (!value.is_null()) {
    const CellForm form = cells.forms.empty() ? CellForm::plain : cells.forms[row];
    const Parsed parsed = parse(value.text(), form, verdict.marks, chunk.arena);
    if (!parsed)
      return verdict.reject({index, &field_.column, std::exchange(value, Value::spoilt()), parsed.error()});
    if (parsed->repaired) verdict.mark_repaired(row, field_.column);
    value = parsed->value;
  }
  if (value.is_null() && !value.is_spoilt() && field_.required)
    verdict.reject({index, &field_.column, {}, Violation::Required{}});
}

// `quick` turns a text into its value, or returns false and leaves it to the general way.
template <typename Quick>
void CellParser::parse_all(Cells& cells, CellForm quick_form, Chunk& chunk, Verdict& verdict,
                           Quick quick) const {
  const std::span<Value> values = cells.values;
  const std::span<const CellForm> forms = cells.forms;
  const bool has_null_values = may_null_a_value_;
  for (std::size_t row = 0; row < values.size(); ++row) {
    Value& value = values[row];
    if (value.is_null() && !field_.required) continue;
    const bool done = !value.is_null() && (forms.empty() || forms[row] == quick_form) &&
                      !(has_null_values && means_null(value.text())) && quick(value.text(), value);
    if (!done) [[unlikely]]
      parse_generally(cells, row, chunk, verdict);
  }
}

void CellParser::parse_numbers(Cells& cells, Chunk& chunk, Verdict& verdict) const {
  const auto is_refused = [refuses = refuses_leading_zeros_](std::string_view text) {
    return refuses && is_padded_code(text);
  };
  if (type_.kind == Kind::integer)
    return parse_all(cells, CellForm::number, chunk, verdict, [&](std::string_view text, Value& value) {
      std::int64_t number = 0;
      if (!quick::read_integer(text, number) || is_refused(text)) return false;
      value = Value::exact(number);
      return true;
    });

  const DecimalMark mark = cells.forms.empty() ? decimal_mark_ : DecimalMark::point;
  parse_all(cells, CellForm::number, chunk, verdict, [&](std::string_view text, Value& value) {
    quick::Fixed fixed{};
    if (!quick::read_fixed(text, fixed) || (fixed.decimals != 0 && mark == DecimalMark::comma) ||
        is_refused(text))
      return false;
    if (fixed.decimals != 0 && mark != DecimalMark::point) {
      const std::size_t sign = text[0] == '-' ? 1 : 0;
      const bool may_be_thousands = fixed.decimals == 3 && text.size() - sign <= 7 && text[sign] != '0';
      if (may_be_thousands && mark == DecimalMark::in_doubt) return false;
      (may_be_thousands ? verdict.marks.unsure_point : verdict.marks.point) = true;
    }
    if (type_.kind == Kind::real) {
      value = Value::real(static_cast<double>(fixed.digits) /
                          static_cast<double>(static_cast<std::int64_t>(power_of_ten(fixed.decimals))));
      return true;
    }
    if (fixed.decimals > type_.scale ||
        std::abs(fixed.digits) >= power_of_ten(type_.precision - type_.scale + fixed.decimals))
      return false;
    value = Value::exact(fixed.digits * power_of_ten(type_.scale - fixed.decimals));
    return true;
  });
}

void CellParser::parse_moments(Cells& cells, Chunk& chunk, Verdict& verdict) const {
  const bool iso = !style_.pattern || style_.pattern->is_iso();
  quick::DateReader dates;
  parse_all(cells, CellForm::string, chunk, verdict, [&](std::string_view text, Value& value) {
    Micros moment = 0;
    if (type_.kind == Kind::date) {
      if (!iso || text.size() != 10 || !dates.read(text.begin(), moment)) return false;
    } else {
      bool in_utc = false;
      if (!iso || type_.kind != Kind::timestamp || !quick::read_timestamp(text, dates, moment, in_utc))
        return false;
      const Zone::Instants instants =
          in_utc ? Zone::Instants{1, moment, moment} : style_.zone.instants(moment);
      moment = instants.earlier;
      if (instants.count != 1 || moment < earliest_moment || moment > latest_moment) return false;
    }
    value = Value::exact(moment);
    return true;
  });
}

Value CellParser::convert_by_text(Value value, std::optional<Value> converted, const Typed& from,
                                  std::uint32_t row, Chunk& chunk, Verdict& verdict) const {
  const CellForm form = from.type.kind == Kind::boolean ? CellForm::boolean
                        : from.type.is_numeric()        ? CellForm::number
                                                        : CellForm::string;
  const std::string_view text = chunk.arena.keep(spell(value, from));
  Parsed parsed =
      converted && !means_null(text)
          ? Reading{*converted}
          : parse(text, is_spellable(value, from) ? form : CellForm::unreadable, verdict.marks, chunk.arena);
  if (!parsed) verdict.reject({row, &field_.column, Value::text(text), parsed.error()});
  if (parsed && parsed->repaired) verdict.mark_repaired(row, field_.column);
  return parsed ? parsed->value : Value::spoilt();
}

void CellParser::convert_all(Cells& cells, const Typed& from, Chunk& chunk, Verdict& verdict) const {
  const auto [least, greatest] = unchanged_range(from, type_, style_);
  for (std::uint32_t row = 0; row < cells.values.size(); ++row) {
    Value& value = cells.values[row];
    if (value.exact() >= least && value.exact() <= greatest && !may_null_a_value_) continue;
    if (!value.is_null()) {
      auto converted = convert(value, from, type_, style_);
      // Only a value that does not simply fit is spelt out: to be read another way, or to be shown.
      if (!converted || may_null_a_value_) {
        converted = convert_by_text(value, converted, from, row, chunk, verdict);
      }
      value = *converted;
    }
    if (value.is_null() && !value.is_spoilt() && field_.required)
      verdict.reject({row, &field_.column, {}, Violation::Required{}});
  }
}

void CellParser::parse(Cells& cells, Chunk& chunk, Verdict& verdict) const {
  if (cells.typed) return convert_all(cells, *cells.typed, chunk, verdict);
  if (type_.is_numeric()) return parse_numbers(cells, chunk, verdict);
  if (type_.is_temporal()) return parse_moments(cells, chunk, verdict);
  if (type_.kind == Kind::boolean)
    return parse_all(cells, CellForm::boolean, chunk, verdict, [](std::string_view text, Value& value) {
      if (text != "true" && text != "false") return false;
      value = Value::exact(text == "true" ? 1 : 0);
      return true;
    });
  const bool as_it_is = type_.kind == Kind::text && !is_uuid_ &&
                        (chunk.text == TextQuality::ascii || (chunk.text == TextQuality::utf8 && !composes_));
  parse_all(cells, CellForm::string, chunk, verdict,
            [as_it_is](std::string_view, Value&) { return as_it_is; });
}

}  // namespace elek

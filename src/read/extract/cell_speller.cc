#include "read/extract/cell_speller.h"

#include <ranges>

#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/record_decoder.h"
#include "types/spelling/number.h"

namespace elek {
namespace {

using Spelling = Extract::Spelling;

std::optional<std::string_view> truth_word(std::string_view text) {
  if (text == "t" || text == "1" || text == "true") return "true";
  if (text == "f" || text == "0" || text == "false") return "false";
  return std::nullopt;
}

// -$1,234.50 is a count of the smallest coin.
std::string money_as_number(std::string_view text, int decimals) {
  std::string digits;
  std::ranges::copy_if(text, std::back_inserter(digits), is_digit);
  Int128 coins = 0;
  for (const char digit : digits.substr(0, 30)) coins = (10 * coins) + (digit - '0');
  return to_text(Value::exact(text.starts_with('-') ? -coins : coins),
                 {Kind::decimal, decimal_digits_max, decimals});
}

void append_element(std::string& json, const std::string& text, Spelling spelling) {
  if (spelling == Spelling::boolean && truth_word(text)) {
    json += *truth_word(text);
  } else if (spelling == Spelling::json || (spelling == Spelling::number && is_json_number(text))) {
    json += text;
  } else {
    append_json_string(json, text);
  }
}

}  // namespace

std::optional<std::string> array_as_json(std::string_view literal, Spelling elements) {
  if (!literal.starts_with('{') || !is_utf8(literal)) return std::nullopt;
  std::string json;
  for (std::size_t at = 0; at < literal.size();) {
    const char first = literal[at];
    if (first == '{' || first == '}' || first == ',') {
      json += first == '{' ? '[' : first == '}' ? ']' : ',';
      ++at;
    } else if (first == '"') {
      std::string text;
      for (++at; at + 1 < literal.size() && literal[at] != '"'; ++at)
        text += literal[at] == '\\' ? literal[++at] : literal[at];
      ++at;
      append_element(json, text, elements);
    } else {
      const std::string text(literal.substr(at, literal.find_first_of(",}", at) - at));
      at += text.size();
      text == "NULL" ? void(json += "null") : append_element(json, text, elements);
    }
  }
  return json;
}

CellSpeller::CellSpeller(std::span<const Extract::Column> columns, const Flattener& flattener,
                         std::span<const Column> contract)
    : columns_(columns) {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &Extract::Column::name);
  targets = flattener.names().match(names, outline);
  outline.header = header_of_plain_strings;
  outline.noun = "source";
  for (const std::size_t target : targets)
    kinds_.push_back({target < contract.size() ? std::optional(contract[target].type.kind) : std::nullopt,
                      flattener.is_root(target)});
}

CellSpeller::Cell CellSpeller::spell(std::size_t index, std::string_view cell, Arena& arena) const {
  if (cell.starts_with('\\')) {
    if (cell == CellLine::null || cell.starts_with(CellLine::unchanged)) return {};
    if (cell.starts_with(CellLine::carried) || cell.starts_with(CellLine::unreadable))
      return {Value::text(CellLine::unescape(cell.substr(2), arena)),
              cell.starts_with(CellLine::carried) ? CellForm::carried : CellForm::unreadable};
  }
  const Extract::Column& column = columns_[index];
  const auto [kind, is_root] = kinds_[index];
  std::string_view text = CellLine::unescape(cell, arena);
  if (column.is_array && kind != Kind::text)
    if (const auto json = array_as_json(text, column.spelling)) text = arena.keep(*json);
  if (is_root && (text.starts_with('{') || text.starts_with('[')))
    return {Value::text(text), CellForm::nested};
  const Spelling spelling = column.is_array ? Spelling::text : column.spelling;

  if (spelling == Spelling::instant && text.ends_with("+00")) {
    char* copy = arena.allocate(text.size());
    *std::ranges::copy(text.substr(0, text.size() - 3), copy).out = 'Z';
    text = {copy, text.size() - 2};
  }
  if (spelling == Spelling::money && text.contains('$'))
    text = arena.keep(money_as_number(text, column.decimals));
  if (spelling == Spelling::boolean || (spelling == Spelling::number && kind == Kind::boolean))
    if (const auto word = truth_word(text))
      return {Value::text(*word), kind == Kind::text ? CellForm::plain : CellForm::boolean};
  const bool is_number = (spelling == Spelling::number || spelling == Spelling::money) &&
                         kind != Kind::text &&
                         !text.contains(',');  // SQLite keeps any text in a column of numbers
  return {Value::text(text), is_number ? CellForm::number : CellForm::plain};
}

void CellSpeller::render(const Extract::Row& row, std::string& out) const {
  thread_local Arena arena;
  thread_local std::vector<std::string_view> cells;
  arena.clear();
  CellLine::split(row.cells, cells);
  if (row.op == Extract::Op::malformed) return void(out += CellLine::unescape(cells.back(), arena));
  out += '{';
  for (std::size_t index = 0; index < std::min(cells.size(), columns_.size()); ++index) {
    auto [value, form] = spell(index, cells[index], arena);
    if (form == CellForm::number && !is_json_number(value.text())) form = CellForm::plain;
    const std::string& name = columns_[index].name;
    append_json_string(out += index == 0 ? "" : ",", is_utf8(name) ? name : printable(name));
    // With escapes in their place, the bytes would pass when the row is judged again.
    if (!value.is_null() && !is_utf8(value.text())) {
      append_unreadable(out += ':', printable(value.text()));
    } else {
      append_json(out += ':',
                  {value.is_null() ? std::nullopt : std::optional<std::string>(value.text()), form});
    }
  }
  out += '}';
}

}  // namespace elek

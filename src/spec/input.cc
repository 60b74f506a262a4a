#include "spec/input.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/append.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/bytes/byte_stream.h"
#include "spec/formats/positions.h"
#include "spec/formats/xml_shape.h"

namespace elek {
namespace {

char read_delimiter(const Setting& setting) {
  const std::string& text = setting.text();
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() != 1 || text[0] == '"' || text[0] == '\n' || text[0] == '\r')
    setting.expected("one character, or tab");
  return text[0];
}

ReadOptions read_format_options(const Setting& source) {
  ReadOptions options;
  if (const Setting* format = source.find("format"))
    options.format = format_names()[format->index_in(format_names())];
  options.positions = read_positions(source);
  if (options.format == "fixed" || options.format == "xml")
    for (const std::string_view key :
         split(options.format == "xml" ? "delimiter quote sheet avro_schema header"
                                       : "delimiter quote sheet avro_schema root unnest",
               ' '))
      if (const Setting* found = source.find(key))
        found->fail_at_name(fmt::format("{} does not go with format: {}", key, options.format), "remove it");
  if (const Setting* encoding = source.find("encoding")) {
    options.encoding = encoding->text();
    if (!is_known_encoding(options.encoding))
      encoding->expected("an encoding such as utf-8, windows-1252, latin1 or utf-16");
  }
  if (const Setting* delimiter = source.find("delimiter")) options.delimiter = read_delimiter(*delimiter);
  if (const Setting* quote = source.find("quote"))
    options.has_quotes = quote->choice<bool>({{"double", true}, {"none", false}});
  if (const Setting* header = source.find("header")) {
    if (header->text() != "none" && (!std::ranges::all_of(header->text(), is_digit) || header->count() < 1))
      header->expected("the number of a line, or none");
    options.header = header->text() == "none" ? 0 : header->count();
  }
  if (const Setting* root = source.find("root")) options.root = root->text();
  if (const Setting* sheet = source.find("sheet")) options.sheet = sheet->text();
  if (const Setting* schema = source.find("avro_schema"))
    options.avro_schema =
        avro::read_schema(std::filesystem::path(schema->place().file).parent_path() / schema->text());
  return options;
}

std::vector<std::string> read_null_texts(const Setting& list) {
  std::vector<std::string> texts;
  for (const Setting& item : list.items()) {
    // YAML reads each of these, unquoted, as no value.
    if (item.shape() == Setting::Shape::null) {
      texts.insert(texts.end(), {"null", "Null", "NULL"});
    } else {
      texts.push_back(item.text());
    }
  }
  return texts;
}

SpellingOptions read_spelling(const Setting& source, const TableContract& contract) {
  SpellingOptions options;
  if (const Setting* strict = source.find("strict")) options.strict = strict->flag();
  if (const Setting* mark = source.find("decimal_mark")) {
    options.decimal_mark = mark->choice<DecimalMark>({{".", DecimalMark::point},
                                                      {",", DecimalMark::comma},
                                                      {"point", DecimalMark::point},
                                                      {"comma", DecimalMark::comma},
                                                      {"unknown", DecimalMark::undeclared}});
    options.is_mark_unknown = options.decimal_mark == DecimalMark::undeclared;
  }
  if (const Setting* order = source.find("date_order"))
    options.date_order =
        order->choice<DateOrder>({{"dmy", DateOrder::day_first}, {"mdy", DateOrder::month_first}});
  if (const Setting* zone = source.find("timezone")) options.zone = zone->zone();
  if (const Setting* hour = source.find("repeated_hour"))
    options.repeated_hour = hour->choice<RepeatedHour>({{"reject", RepeatedHour::reject},
                                                        {"earlier", RepeatedHour::earlier},
                                                        {"later", RepeatedHour::later}});
  if (const Setting* totals = source.find("totals"))
    options.load_totals = totals->choice<bool>({{"quarantine", false}, {"load", true}});
  if (const Setting* currency = source.find("currency")) {
    for (const Setting& sign : currency->items()) {
      const std::string& text = options.currency.emplace_back(trim(sign.text()));
      if (text.find_first_not_of(".,+-") == std::string::npos || std::ranges::any_of(text, is_digit))
        sign.expected("a sign or code such as $ or USD");
    }
  }
  if (const Setting* nulls = source.find("null_values"))
    options.null_values = read_null_values(*nulls, &contract);
  if (const Setting* zeros = source.find("leading_zeros"))
    options.refuses_leading_zeros = zeros->choice<bool>({{"drop", false}, {"quarantine", true}});
  return options;
}

Flattener::Plan read_labels(const TableContract& contract, const Setting& source, const Shaping& shaping) {
  Flattener::Plan plan;
  auto& labels = plan.labels;
  for (const Field& field : contract.fields) {
    if (field.column.type.kind == Kind::json) plan.structured.insert(labels.size());
    labels.push_back({field.column.name});
    labels.back().insert(labels.back().end(), field.labels.begin(), field.labels.end());
  }
  for (const ComputedColumn& each : shaping.derived) plan.derived.push_back(each.column);
  if (const Setting* list = source.find("unnest")) plan.unnest = list->text();
  const Setting* aliases = source.find("columns");
  for (const Setting& entry : aliases != nullptr ? aliases->entries() : std::span<const Setting>()) {
    const std::size_t column = contract.column_named(entry.name(), entry.place());
    if (shaping.derivation_of(column) != nullptr)
      entry.fail_at_name("this column is derived, so no file has it");
    for (const Setting& alias : entry.items()) {
      for (const auto& others : labels)
        if (&others != &labels[column] && std::ranges::contains(others, alias.text()))
          alias.fail(fmt::format("{} already names the column {}", in_quotes(alias.text()), others.front()));
      labels[column].push_back(plan.aliases.emplace_back(column, alias.text()).second);
    }
  }
  return plan;
}

void replace_key(TableContract& contract, const Setting& key) {
  const std::vector<std::size_t> promised = std::exchange(contract.key, contract.columns_named(key));
  for (const std::size_t column : contract.key) contract.fields[column].required = true;
  const auto was_promised = [&](std::size_t column) { return std::ranges::contains(promised, column); };
  if (!contract.key.empty() && std::ranges::all_of(contract.key, was_promised)) return;
  for (RuleNote& note : contract.notes) {
    if (note.rule != "primaryKey") continue;
    note.enforced = false;
    note.how = "the pipeline sets another key, so the column is required but may repeat";
  }
}

}  // namespace

void Input::make_private() {
  masking.is_private = true;
  keep_secret(sent, Secrecy::values);
  keep_secret(contract, Secrecy::values);
}

std::vector<RuleNote> Input::not_enforced() const {
  std::vector<RuleNote> notes = contract.notes;
  std::erase_if(notes, [](const RuleNote& note) { return note.enforced; });
  return notes;
}

std::span<const std::string_view> input_keys() {
  static constexpr std::array<std::string_view, 22> keys{
      "format",        "encoding",   "delimiter",     "root",        "sheet",    "columns",
      "extra_columns", "timezone",   "repeated_hour", "null_values", "strict",   "totals",
      "decimal_mark",  "date_order", "avro_schema",   "header",      "currency", "clean",
      "unnest",        "quote",      "leading_zeros", "positions"};
  return keys;
}

NullValues read_null_values(const Setting& setting, const TableContract* contract) {
  if (setting.shape() != Setting::Shape::map) return {read_null_texts(setting)};
  NullValues nulls;
  for (const Setting& entry : setting.entries()) {
    std::string key = entry.name();
    const bool is_a_column = key != NullValues::all_columns && key != NullValues::typed_columns;
    if (is_a_column && contract != nullptr)
      key = contract->fields[contract->column_named(key, entry.place())].column.name;
    append_all(is_a_column                      ? nulls.by_column[key]
               : key == NullValues::all_columns ? nulls.everywhere
                                                : nulls.if_typed,
               read_null_texts(entry));
  }
  return nulls;
}

Input read_input(TableContract contract, const Setting& source, const Setting& table) {
  if (const Setting* key = table.find("key")) replace_key(contract, *key);
  Input input{.read = read_format_options(source),
              .spelling = read_spelling(source, contract),
              .shaping = read_shaping(contract, source.find("clean"), table.find("derive"))};
  const Flattener::Plan plan = read_labels(contract, source, input.shaping);
  input.labels = plan.labels;
  input.flattener = std::make_shared<Flattener>(plan);
  if (input.read.format.empty() || input.read.format == "xml")
    input.read.xml_shape = xml_shape_for(contract.fields, plan);
  input.sent = contract;
  require_columns_of_positions(source, input);
  input.masking = {contract, {&source, &table}};
  if (const Setting* protect = table.find("protect")) {
    input.protection = {*protect, input.sent, input.shaping, input.labels};
    contract = input.protection.stored_contract(std::move(contract));
    keep_secret(input.sent, Secrecy::sums);
  }
  if (const Setting* extra = source.find("extra_columns"))
    input.hold_extra_columns = extra->choice<bool>({{"warn", false}, {"hold", true}});
  if (const Setting* ignore = table.find("ignore")) {
    input.ignored = contract.columns_named(*ignore);
    for (const std::size_t column : input.ignored)
      if (std::ranges::contains(contract.key, column))
        ignore->fail(contract.fields[column].column.name + " is part of the key, so it cannot be ignored");
  }
  input.contract = std::move(contract);
  if (input.masking || input.protection) input.make_private();
  return input;
}

std::set<std::size_t> Input::sources_of_key() const {
  std::set<std::size_t> columns;
  for (std::vector<std::size_t> open = sent.key; !open.empty();) {
    const std::size_t column = open.back();
    open.pop_back();
    if (column >= sent.fields.size()) continue;
    if (const ComputedColumn* derived = shaping.derivation_of(column)) {
      append_all(open, derived->value.columns());
      continue;
    }
    columns.insert(column);
    if (const auto cleaned = std::ranges::find(shaping.cleaned, column, &ComputedColumn::column);
        cleaned != shaping.cleaned.end())
      for (const std::size_t read : cleaned->value.columns()) columns.insert(read);
  }
  return columns;
}

}  // namespace elek

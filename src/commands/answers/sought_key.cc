#include "commands/answers/sought_key.h"

#include <fmt/format.h>

#include <ranges>

#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "commands/typed_values.h"
#include "judge/protect.h"
#include "types/packing.h"

namespace elek {
namespace {

TypedValues by_column(const TableSettings& table, std::span<const std::string> words) {
  const TableContract& contract = table.input.contract;
  if (contract.key.empty())
    throw Error(ErrorKind::usage, table.name() + " has no key by which a row could be followed", {},
                "each row's _elek_batch is an id in the view elek_batches, and elek quarantine list shows "
                "the rejected ones");
  std::vector<std::string_view> parts(words.begin(), words.end());
  if (parts.size() == 1 && contract.key.size() > 1) parts = split(parts[0], ',');
  if (parts.size() != contract.key.size())
    throw Error(ErrorKind::usage,
                fmt::format("the key of {} is {}", table.name(), contract.names_of(contract.key)), {},
                contract.key.size() == 1 ? "give one value, in quotes if it has a space"
                                         : "give a value for each, in that order or as COLUMN=VALUE");
  TypedValues texts;
  std::vector<std::string_view> nameless;
  for (const std::string_view part : parts) {
    const std::size_t sign = part.find('=');
    const auto column =
        sign != std::string_view::npos ? contract.find(trim(part.substr(0, sign))) : std::nullopt;
    if (!column || !std::ranges::contains(contract.key, *column) ||
        !texts.emplace(*column, part.substr(sign + 1)).second)
      nameless.push_back(part);
  }
  for (auto next = nameless.begin(); const std::size_t column : contract.key)
    if (!texts.contains(column)) texts[column] = *next++;
  return texts;
}

// A hash that was copied from the table is not hashed again.
std::expected<std::string, Column> read_key(const Input& input, bool cleans, TypedValues texts) {
  TypedValues hashes;
  for (const auto& [column, text] : texts)
    if (input.protection.hashes(input.protection.in_contract(column)) && is_a_hash(text)) {
      Buffer bytes;
      append_packed(bytes, Value::text(text), Storage::text);
      hashes[column] = bytes.view();
    }
  std::erase_if(texts, [&](const auto& entry) { return hashes.contains(entry.first); });
  return as_stored(input, cleans, texts).transform([&](TypedValues packed) {
    packed.merge(hashes);
    std::string key;
    for (const std::size_t column : input.contract.key) key += packed.at(column);
    return key;
  });
}

TypedValues with_each(TypedValues texts, const std::function<std::string(const std::string&)>& change) {
  for (std::string& text : std::views::values(texts)) text = change(text);
  return texts;
}

}  // namespace

SoughtKey::SoughtKey(const TableSettings& table, std::span<const std::string> words) {
  const TypedValues typed = by_column(table, words);
  std::ranges::copy(std::views::values(typed), std::back_inserter(texts));
  const auto add = [&](const Input& input, bool cleans, const TypedValues& given) {
    const auto key = read_key(input, cleans, given);
    if (!key) misfit = fmt::format("{} is of the type {}", key.error().name, key.error().type.name());
    if (key && !std::ranges::contains(readings, *key)) readings.push_back(*key);
  };
  Input as_shown = table.input;
  as_shown.spelling = {.composes_keys = table.input.spelling.composes_keys};
  add(as_shown, false, typed);
  for (const TableSettings* sender : senders_of(table))
    for (const bool cleans : {false, true}) add(sender->input, cleans, typed);
  const TypedValues trimmed =
      with_each(typed, [](const std::string& text) { return std::string(trim(text)); });
  add(as_shown, false, trimmed);
  typed_readings = readings.size();
  for (const bool upper : {false, true})
    add(as_shown, false,
        with_each(trimmed, [&](const std::string& text) { return change_case(text, upper); }));
}

bool SoughtKey::may_be_in(std::string_view record) const {
  return std::ranges::all_of(texts, [&](const std::string& text) { return has_word(record, trim(text)); });
}

std::string key_in(const Chunk& chunk, std::size_t row, const RowLayout& layout) {
  if (std::ranges::any_of(layout.key(), [&](const RowLayout::Slot& slot) {
        return chunk.columns[slot.source].values[row].is_null();
      }))
    return "";
  std::string key(chunk.packed_size_max(row, layout.key()), '\0');
  key.resize(static_cast<std::size_t>(chunk.pack(key.data(), row, layout.key()) - key.data()));
  return key;
}

Listing::Cell describe_key(std::string_view key, const RowLayout& layout) {
  Arena bytes;
  const std::string_view padded = bytes.keep(key);
  Listing::Cell described("", "");
  for (const auto [index, slot] : std::views::enumerate(layout.key())) {
    const auto cell = Listing::Cell::of(layout.value(padded, static_cast<std::size_t>(index)), slot.column);
    described.text += fmt::format("{}{}={}", index == 0 ? "" : " ", slot.column.name, cell.text);
    append_json_string(described.json += index == 0 ? '{' : ',', slot.column.name);
    described.json += ':' + cell.json;
  }
  described.json += '}';
  return described;
}

}  // namespace elek

#include "judge/forgotten.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace elek {

bool is_distinctive(std::string_view text) {
  const bool is_number = text.find_first_not_of("0123456789.-: ") == std::string_view::npos;
  return text.size() >= (is_number ? 11 : 6);
}

std::optional<std::string> ForgottenValues::spell(std::span<const std::size_t> columns,
                                                  const std::function<Value(std::size_t)>& cell) const {
  std::string text;
  for (const std::size_t& column : columns) {
    const Value value = cell(column);
    if (value.is_null()) return std::nullopt;
    if (&column != columns.data()) text += '\0';
    const Type type = input_->contract.fields[column].column.type;
    // A number stays the same when its column is widened.
    text += type.kind == Kind::decimal ? canonical_number(to_text(value, type)) : to_text(value, type);
  }
  return text;
}

ForgottenValues::Digest ForgottenValues::digest_of(std::span<const std::size_t> columns,
                                                   std::span<const Value> values) const {
  Digest digest;
  for (const std::size_t column : columns)
    digest.columns.push_back(to_lower(input_->contract.fields[column].column.name));
  const auto cell = [&](std::size_t column) {
    return values[static_cast<std::size_t>(std::ranges::find(columns, column) - columns.begin())];
  };
  const std::string text = spell(columns, cell).value_or("");
  digest.hex = KeyedHash(salt_).hex_of(text);
  if (columns.size() != 1 || input_->protection.hashes(input_->protection.in_contract(columns[0])))
    return digest;
  digest.plain_size = text.size();
  digest.is_distinctive = is_distinctive(text);
  return digest;
}

void ForgottenValues::add(const Digest& digest) {
  const auto [known, is_new] = groups_.try_emplace(digest.columns);
  Group& group = known->second;
  group.digests.insert(digest.hex);
  if (digest.plain_size != 0)
    group.sizes.try_emplace(digest.plain_size, true).first->second &= digest.is_distinctive;
  if (!is_new) return;
  for (const std::string& name : digest.columns)
    if (const auto column = input_->contract.find(name)) group.columns.push_back(*column);
  if (group.columns.size() != digest.columns.size()) group.columns.clear();
  group.is_hashed =
      !group.columns.empty() && input_->protection.hashes(input_->protection.in_contract(group.columns[0]));
}

bool ForgottenValues::Tester::has_row(const std::function<Value(std::size_t)>& cell) {
  return std::ranges::any_of(std::views::values(values_.groups_), [&](const Group& group) {
    const auto text = group.columns.empty() ? std::nullopt : values_.spell(group.columns, cell);
    return text && group.digests.contains(std::string(hash_.hex_of(*text)));
  });
}

bool ForgottenValues::Tester::has_record(std::string_view raw, bool is_unreadable) {
  for (const Group& group : std::views::values(values_.groups_)) {
    std::optional<KeyedHash> stored_form;
    if (group.is_hashed) stored_form = values_.input_->protection.hasher();
    for (const auto& [size, is_rare] : group.sizes) {
      for (std::size_t start = 0; (is_rare || is_unreadable) && start + size <= raw.size(); ++start) {
        if (!stands_alone(raw, start, size)) continue;
        const std::string_view part = raw.substr(start, size);
        if (group.digests.contains(std::string(hash_.hex_of(stored_form ? stored_form->hex_of(part) : part))))
          return true;
      }
    }
  }
  return false;
}

void ForgottenValues::mark(const Chunk& chunk, Verdict& verdict) const {
  if (empty()) return;
  verdict.forgotten_columns.clear();
  for (const Group& group : std::views::values(groups_))
    std::ranges::copy(group.columns, std::back_inserter(verdict.forgotten_columns));
  Tester tester(*this);
  std::string spare;
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    if (tester.has_row([&](std::size_t column) { return chunk.columns[column].values[row]; }) ||
        (verdict.quarantined(row) && tester.has_record(chunk.raw(row, spare), false)))
      verdict.forget(row);
  }
  verdict.close();
}

}  // namespace elek

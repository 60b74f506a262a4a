#include "judge/forgotten/forgotten.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "base/append.h"
#include "base/quick_hash.h"
#include "base/text.h"
#include "types/spelling/number.h"

namespace elek {
namespace {

// A digest is the start of an HMAC, and then a tag. Format 3 kept the whole HMAC.
constexpr std::size_t digest_digits = 16;
constexpr std::size_t tag_digits = 6;

std::uint64_t from_hex(std::string_view digits) {
  std::uint64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number, 16);
  return number;
}

// So few bits of a hash that can be reversed tell nothing.
std::uint32_t tag_of(std::string_view text, std::uint64_t seed) {
  return static_cast<std::uint32_t>(XXH3_64bits_withSeed(text.begin(), text.size(), seed) >> 40U);
}

std::string cleaning_of(const Input& input, std::span<const std::size_t> columns) {
  std::string texts;
  for (const std::size_t column : columns)
    if (const Type type = input.sent.fields[column].column.type; type.kind != Kind::text)
      texts += Type{type.kind}.name() + ';';
  for (const ComputedColumn& each : input.shaping.cleaned)
    if (std::ranges::contains(columns, each.column)) texts += each.text + ';';
  return texts;
}

// Adds a cell's part of what is digested, and returns the size of its plain text. `protecting` is null unless
// the part is a hash. Nothing if the cell cannot have the value.
std::optional<std::size_t> spell_part(std::string& out, const TestedCell& cell, bool alike,
                                      KeyedHash* protecting) {
  if (cell.value.is_null() || (cell.is_hash && protecting == nullptr)) return std::nullopt;
  std::string spelt;
  std::string spare;
  const bool is_text = cell.type.storage() == Storage::text;
  if (!is_text) spelt = to_text(cell.value, cell.type);
  // A number stays the same when its column is widened.
  if (cell.type.kind == Kind::decimal && protecting == nullptr) spelt = canonical_number(spelt);
  std::string_view text = is_text ? cell.value.text() : spelt;
  if (alike && is_text && !cell.is_hash) text = likeness(text, spare);
  out += protecting != nullptr && !cell.is_hash ? protecting->hex_of(text) : text;
  return text.size();
}

std::vector<std::size_t> columns_named(const Input& input, std::span<const std::string> names) {
  std::vector<std::size_t> columns;
  for (const std::string& name : names)
    if (const auto column = input.sent.find(name)) columns.push_back(*column);
  return columns;
}

// Visits each choice of one whole word for each of the sizes. In a line of fixed width, `may_touch`, a value
// need not stand alone if it is rare enough.
void for_each_choice(std::string_view text, std::span<const std::size_t> sizes, bool may_touch,
                     std::vector<std::string_view>& words, std::size_t& patience,
                     const std::function<void()>& visit) {
  if (sizes.empty()) return visit();
  for (std::size_t start = 0; start + sizes[0] <= text.size() && patience != 0; ++start) {
    if (!stands_alone(text, start, sizes[0]) &&
        (!may_touch || rarity_of(text.substr(start, sizes[0])) == Rarity::common))
      continue;
    patience -= words.empty() ? 0 : 1;
    words.push_back(text.substr(start, sizes[0]));
    for_each_choice(text, sizes.subspan(1), may_touch, words, patience, visit);
    words.pop_back();
  }
}

}  // namespace

Digests digests_of(const Input& input, const std::string& salt, Digests::Form form,
                   std::span<const std::size_t> columns, std::span<const std::vector<TestedCell>> tuples) {
  Digests digests{.form = form, .cleaning = cleaning_of(input, columns), .are_addresses = !tuples.empty()};
  for (const std::size_t column : columns) {
    digests.columns.push_back(to_lower(input.sent.fields[column].column.name));
    if (input.protection.hashes(column)) digests.hashed.push_back(digests.columns.back());
  }
  std::optional<KeyedHash> protecting;
  if (!digests.hashed.empty()) {
    protecting = input.protection.hasher();
    digests.secret = input.protection.fingerprint();
  }
  KeyedHash salted(salt);
  for (const std::vector<TestedCell>& tuple : tuples) {
    std::string text;
    std::vector<std::size_t> sizes;
    for (const auto [column, cell] : std::views::zip(columns, tuple)) {
      if (!sizes.empty()) text += '\0';
      sizes.push_back(spell_part(text, cell, form == Digests::Form::alike,
                                 input.protection.hashes(column) ? &*protecting : nullptr)
                          .value_or(0));
    }
    if (!Digests::is_of_keys(form) && std::ranges::none_of(tuple, &TestedCell::is_hash))
      digests.sizes.insert(sizes);
    digests.are_addresses &=
        form == Digests::Form::alike && std::ranges::any_of(tuple, [](const TestedCell& cell) {
          return cell.type.kind == Kind::text && !cell.value.is_null() &&
                 rarity_of(cell.value.text()) == Rarity::address;
        });
    digests.hex.push_back(fmt::format("{}{:06x}", salted.hex_of(text).substr(0, digest_digits),
                                      tag_of(text, XXH3_64bits(salt.data(), salt.size()))));
  }
  return digests;
}

bool Duty::is_open(const TestedRow& row) const {
  return erases ||
         std::ranges::any_of(blanked, [&](std::size_t column) { return !row(column).value.is_null(); });
}

void ForgottenValues::add(const Erasure& erasure) {
  for (const Digests& digests : erasure.digests) {
    if (!digests.hashed.empty() && digests.secret != input_->protection.fingerprint()) continue;
    Group wanted{
        .columns = columns_named(*input_, digests.columns), .form = digests.form, .salt = erasure.salt};
    if (wanted.columns.size() != digests.columns.size()) wanted.columns.clear();
    for (const std::string& name : digests.columns)
      wanted.is_hashed.push_back(std::ranges::contains(digests.hashed, name));
    if (!erasure.blanked.empty()) wanted.blanked = columns_named(*input_, erasure.blanked);
    const std::string cleaning = cleaning_of(*input_, wanted.columns);
    // Under one `clean`, what is sent may be what it makes of someone else's value.
    wanted.is_cleaned_otherwise = !cleaning.empty() && cleaning != digests.cleaning;
    const auto traits = [](const Group& group) {
      return std::tie(group.columns, group.form, group.is_hashed, group.salt, group.blanked,
                      group.is_cleaned_otherwise);
    };
    auto group = std::ranges::find(groups_, traits(wanted), traits);
    if (group == groups_.end()) group = groups_.insert(group, std::move(wanted));
    group->sizes.insert(digests.sizes.begin(), digests.sizes.end());
    for (const std::string_view hex : digests.hex) {
      group->digests[from_hex(hex.substr(0, digest_digits))] = erasure.id;
      group->lacks_tags |= hex.size() != digest_digits + tag_digits;
      group->tags.insert(static_cast<std::uint32_t>(from_hex(hex.substr(digest_digits, tag_digits))));
    }
  }
}

ForgottenValues ForgottenValues::without_learnt_keys() const {
  ForgottenValues rest = *this;
  std::erase_if(rest.groups_, [](const Group& group) { return group.form == Digests::Form::learnt; });
  return rest;
}

bool ForgottenValues::may_blank(std::optional<std::size_t> column) const {
  return std::ranges::any_of(groups_, [&](const Group& group) {
    return group.blanked && (!column || std::ranges::contains(*group.blanked, *column));
  });
}

std::vector<std::size_t> ForgottenValues::erasing_columns() const {
  std::vector<std::size_t> stored;
  for (const Group& group : groups_)
    for (const std::size_t column : group.columns)
      if (const auto found = input_->contract.find(input_->sent.fields[column].column.name);
          found && !group.blanked && group.form != Digests::Form::keys)
        stored.push_back(*found);
  return stored;
}

ForgottenValues::Tester::Tester(const ForgottenValues& values) : values_(values) {
  for (const Group& group : values.groups_) {
    hashes_.push_back({KeyedHash(group.salt), XXH3_64bits(group.salt.data(), group.salt.size())});
    if (!protecting_ && std::ranges::contains(group.is_hashed, true))
      protecting_ = values.input_->protection.hasher();
  }
}

bool ForgottenValues::Tester::has_spelt(std::size_t group) {
  const Group& known = values_.groups_[group];
  if (!known.lacks_tags && !known.tags.contains(tag_of(spelt_, hashes_[group].seed))) return false;
  const auto found =
      known.digests.find(from_hex(hashes_[group].salted.hex_of(spelt_).substr(0, digest_digits)));
  if (found != known.digests.end()) erasure_ = found->second;
  return found != known.digests.end();
}

bool ForgottenValues::Tester::has_row(std::size_t group, const TestedRow& row, bool alike) {
  const Group& known = values_.groups_[group];
  spelt_.clear();
  for (std::size_t part = 0; part < known.columns.size(); ++part) {
    if (part != 0) spelt_ += '\0';
    if (!spell_part(spelt_, row(known.columns[part]), alike, known.is_hashed[part] ? &*protecting_ : nullptr))
      return false;
  }
  return !known.columns.empty() && has_spelt(group);
}

Duty ForgottenValues::Tester::duty_for(const TestedRow& row, const TestedRow& sent) {
  Duty duty;
  std::set<std::int64_t> aware;
  for (std::size_t index = 0; index < values_.groups_.size(); ++index) {
    const Group& group = values_.groups_[index];
    // An address that was typed in small letters is its own likeness.
    const auto is_an_address = [&](const TestedRow& cells) {
      const TestedCell cell = cells(group.columns[0]);
      return cell.type.kind == Kind::text && !cell.value.is_null() && cell.value.text().contains('@');
    };
    const auto has = [&](const TestedRow& cells) {
      return has_row(index, cells, group.form == Digests::Form::alike) ||
             (group.form == Digests::Form::typed && !group.columns.empty() && is_an_address(cells) &&
              has_row(index, cells, true));
    };
    if (!has(row) && !(group.is_cleaned_otherwise && sent && has(sent))) continue;
    duty.erases |= !group.blanked;
    if (!group.blanked) continue;
    duty.blanks = true;
    append_all(duty.blanked, *group.blanked);
    if (Digests::is_of_keys(group.form)) aware.insert(erasure_);
    duty.unaware[erasure_] = group.salt;
  }
  for (const std::int64_t id : aware) duty.unaware.erase(id);
  return duty;
}

std::optional<Rarity> ForgottenValues::Tester::search(std::size_t group,
                                                      const std::set<std::string>& readings, Rarity least) {
  const Group& known = values_.groups_[group];
  std::optional<Rarity> found;
  std::vector<std::string_view> words;
  const auto test = [&] {
    std::string joined;
    for (const std::string_view word : words) (joined += joined.empty() ? "" : " ") += word;
    const Rarity rarity = rarity_of(joined);
    if (rarity < least || rarity <= found) return;
    spelt_.clear();
    for (std::size_t part = 0; part < words.size(); ++part) {
      if (part != 0) spelt_ += '\0';
      spelt_ += known.is_hashed[part] ? protecting_->hex_of(words[part]) : words[part];
    }
    if (has_spelt(group)) found = rarity;
  };
  for (const std::string& text : readings) {
    for (const std::vector<std::size_t>& sizes : known.sizes) {
      // The choices of several words in a long record are too many to try.
      std::size_t patience = 10'000;
      if (!std::ranges::contains(sizes, 0UZ))
        for_each_choice(text, sizes, !values_.input().read.positions.empty(), words, patience, test);
    }
  }
  return found;
}

StoredCells::StoredCells(const Input& input, const RowLayout& layout)
    : sources(input.sent.fields.size()), layout_(layout) {
  for (std::size_t column = 0; column < input.contract.fields.size(); ++column) {
    const std::size_t sent = input.protection.in_contract(column);
    sources[sent] = {layout.slot_of(column), input.protection.hashes(sent)};
  }
}

TestedCell StoredCells::cell(std::string_view row, std::size_t column) const {
  const auto& [slot, is_hash] = sources[column];
  return slot ? TestedCell{layout_.value(row, *slot), layout_.slots()[*slot].column.type, is_hash}
              : TestedCell{};
}

}  // namespace elek

// When two texts are one value in two spellings. The ledger keeps digests of what `likeness` gives, so a
// change to it would let forgotten people back in.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace elek {

// The text in UTF-8 and without the escapes of JSON, CSV, URLs, HTML and Markdown. A byte that is no UTF-8 is
// taken for windows-1252, and so is undone what a program made of UTF-8 that it took for that.
std::string plain_text(std::string_view text);

// Equal for texts that differ only in that, in the space around them, in composition or in letter case. A
// code such as aB3xK9q2 keeps its case, as that tells it from someone else's. The result may view either
// argument.
std::string_view likeness(std::string_view text, std::string& spare);

// The ways to read a raw record, in one of which a value's likeness stands if the record has the value.
// `encoding` is the source's, or empty.
std::set<std::string> readings_of(std::string_view record, const std::string& encoding);

// The usual ways to write a value, for a column that has only hashes.
std::set<std::string> spellings_of(std::string_view text);

// How unlikely a text is to stand anywhere by chance.
enum class Rarity : std::uint8_t {
  common,       // 7
  distinctive,  // Jordan, which may yet be a country
  address,      // ann@example.org
};
Rarity rarity_of(std::string_view text);

}  // namespace elek

#pragma once

#include <set>
#include <string>
#include <string_view>

namespace elek {

// The texts of a forgotten person that a message or a page may have, in any spelling.
class Mentions {
 public:
  // One that the person is known by. If it is common, it is a mention only in quotes, and only if it
  // `is_whole`.
  void add_name(std::string_view text, bool is_whole);
  // Another of their rows, which is a mention only in quotes.
  void add_value(std::string_view text);
  void add(const Mentions& more);

  [[nodiscard]] std::string without(std::string text) const;
  [[nodiscard]] bool has_names() const { return !names_.empty(); }
  [[nodiscard]] bool has_a_name(std::string_view text) const;
  // Whether a raw record may be one of theirs.
  [[nodiscard]] bool may_be_in(std::string_view record) const;
  // Whether a cell is one of the names, or has an address as a whole word. Lee Jordan is not Jordan.
  [[nodiscard]] bool is_a_name(std::string_view cell) const;
  [[nodiscard]] bool has_an_address(std::string_view cell) const;
  // For a file's name and the like, in which other words may be joined to it.
  [[nodiscard]] bool may_have_an_address(std::string_view text) const;

 private:
  std::set<std::string> names_;
  std::set<std::string> capitalized_;  // names that in small letters may be ordinary words, as Border's is
  std::set<std::string> quoted_;
  std::set<std::string> values_;  // the distinctive ones
};

}  // namespace elek

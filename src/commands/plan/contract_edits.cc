#include "commands/plan/contract_edits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/append.h"
#include "base/json.h"
#include "base/text.h"
#include "commands/init/draft/draft_yaml.h"
#include "spec/contract/contract.h"

namespace elek {
namespace {

using Entries = std::vector<std::pair<std::string, std::string>>;

class ContractText {
 public:
  explicit ContractText(std::string text) : text(std::move(text)) {}

  // As the last of its list.
  void add_after(const Setting& property, const Entries& entries) {
    const std::size_t start = offset_of(property.place());
    const std::size_t line = line_start(start);
    const std::string lead = text.substr(line, start - line);
    const bool is_flow = text[start] == '{';
    if (is_flow && trim(lead) != "-") {
      const std::string gap = trim(lead).empty() ? newline() + lead : " ";
      return void(text.insert(end_of_flow(start), fmt::format(",{}{{{}}}", gap, joined(entries, ", "))));
    }
    const std::size_t dash = text.rfind('-', start);
    const std::string indent(dash - line_start(dash), ' ');
    const std::string inner(lead.size(), ' ');
    const std::string item = is_flow ? '{' + joined(entries, ", ") + '}' : joined(entries, newline() + inner);
    text.insert(
        end_of_item(is_flow ? end_of_flow(start) : start, indent.size()),
        fmt::format("{}{}-{}{}", newline(), indent,
                    std::string(std::max(inner.size(), indent.size() + 2) - indent.size() - 1, ' '), item));
  }

  // Before its first entry but one, so that the name stays in front.
  void add_within(const Setting& property, const std::string& key, const std::string& value) {
    const std::size_t start = offset_of(property.place());
    if (text[start] == '{') {
      const std::size_t last = text.find_last_not_of(" \t\r\n,", end_of_flow(start) - 2);
      return void(text.insert(last + 1, fmt::format(", {}: {}", word(key), value)));
    }
    const std::size_t name = offset_of(property.at("name").name_place());
    const std::size_t indent = name - line_start(name);
    text.insert(end_of_item(name, indent),
                fmt::format("{}{}{}: {}", newline(), std::string(indent, ' '), key, value));
  }

  // As the first of a list.
  void add_before(const Setting& item, const std::string& value) {
    const std::size_t start = offset_of(item.place());
    const std::string lead = text.substr(line_start(start), start - line_start(start));
    const std::string entry =
        item.shape() == Setting::Shape::map ? fmt::format("{{{}: {}}}", word("synonym"), value) : value;
    text.insert(start, entry + (trim(lead) == "-" ? newline() + lead : ", "));
  }

  [[nodiscard]] std::string word(const std::string& plain) const {
    if (!trim(text).starts_with('{')) return yaml_text(plain);
    std::string quoted;
    append_json_string(quoted, plain);
    return quoted;
  }

  std::string text;

 private:
  [[nodiscard]] std::string newline() const { return text.contains("\r\n") ? "\r\n" : "\n"; }
  [[nodiscard]] std::size_t line_start(std::size_t offset) const {
    return offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
  }
  [[nodiscard]] std::size_t line_end(std::size_t offset) const {
    return std::min(text.find_first_of("\r\n", offset), text.size());
  }

  [[nodiscard]] std::size_t offset_of(const Place& place) const {
    std::size_t offset = text.starts_with("\xef\xbb\xbf") ? 3 : 0;
    for (std::int64_t line = 1; line < place.line; ++line) offset = text.find('\n', offset) + 1;
    return offset + static_cast<std::size_t>(place.column - 1);
  }

  [[nodiscard]] std::string joined(const Entries& entries, const std::string& gap) const {
    std::vector<std::string> parts;
    for (const auto& [key, value] : entries) parts.push_back(fmt::format("{}: {}", word(key), word(value)));
    return fmt::to_string(fmt::join(parts, gap));
  }

  // The end of the last line that is indented by more, other than a comment.
  [[nodiscard]] std::size_t end_of_item(std::size_t start, std::size_t indent) const {
    std::size_t end = line_end(start);
    for (std::size_t next = end; (next = text.find('\n', next)) != std::string::npos; ++next) {
      const std::string_view line = std::string_view(text).substr(next + 1, line_end(next + 1) - next - 1);
      const std::size_t first = line.find_first_not_of(' ');
      if (first == std::string_view::npos || (line[first] == '#' && first <= indent)) continue;
      if (first <= indent) break;
      end = line_end(next + 1);
    }
    return end;
  }

  // Just behind the brace that closes this one.
  [[nodiscard]] std::size_t end_of_flow(std::size_t start) const {
    int depth = 0;
    char quote = 0;
    char last = 0;  // outside of quotes, and no space
    for (std::size_t next = start; next < text.size(); ++next) {
      const char each = text[next];
      if (quote != 0) {
        if (each == '\\' && quote == '"') ++next;
        if (each == quote) quote = 0;
        continue;
      }
      if ((each == '"' || each == '\'') && std::string_view("{[,:'").contains(last)) quote = each;
      if (each == '#' && (text[next - 1] == ' ' || text[next - 1] == '\n')) next = line_end(next);
      depth += each == '{' ? 1 : each == '}' ? -1 : 0;
      if (depth == 0) return next + 1;
      if (each != ' ' && each != '\n' && each != '\r' && each != '#') last = each;
    }
    return text.size();
  }
};

Entries entries_for(const ContractEdit& edit) {
  Entries entries{{"name", edit.name}};
  append_all(entries, type_entries(edit.type, edit.is_array ? Nesting::array : Nesting::none));
  if (edit.is_personal) entries.emplace_back("classification", "pii");
  return entries;
}

}  // namespace

std::string edit_contract(const std::string& text, const ContractEdit& edit) {
  const Setting document = parse_yaml(text, edit.file);
  const Contract before = read_contract(document);
  const TableContract& table = before.table(edit.object, {edit.file});
  if (table.find(edit.name)) return text;
  const auto place = static_cast<std::size_t>(&table - before.tables.data());
  const std::span<const Setting> properties = document.at("schema").items()[place].at("properties").items();
  ContractText edited(text);
  const std::optional<std::size_t> renamed =
      edit.former_name.empty() ? std::nullopt : table.find(edit.former_name);
  if (!renamed) {
    edited.add_after(properties.back(), entries_for(edit));
  } else if (const Setting* known = properties[*renamed].find("synonyms");
             known != nullptr && !known->items().empty()) {
    edited.add_before(known->items()[0], edited.word(edit.name));
  } else {
    edited.add_within(properties[*renamed], "synonyms",
                      fmt::format("[{{{}: {}}}]", edited.word("synonym"), edited.word(edit.name)));
  }
  try {
    const Contract after = read_contract(parse_yaml(edited.text, edit.file));
    if (after.tables.size() == before.tables.size() &&
        after.tables[place].find(edit.name) == renamed.value_or(table.fields.size()) &&
        after.tables[place].fields.size() == table.fields.size() + (renamed ? 0 : 1))
      return edited.text;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
  }
  throw Error(ErrorKind::usage,
              fmt::format("elek cannot write {} into this contract as it is laid out", edit.name),
              properties.back().place(), "add it by hand");
}

}  // namespace elek

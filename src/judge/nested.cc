#include "judge/nested.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

#include "base/json.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "judge/cell_parser.h"
#include "judge/rule_runner.h"

namespace elek {

struct NestedJudge::Node {
  Node(const Field& field, const SpellingOptions& options) : field(field), parser(field, options, false) {
    for (const Rule& rule : field.rules) rules.emplace_back(rule, field.column.type, !options.strict);
    std::ranges::stable_partition(rules, &RuleRunner::enumerates);
    for (const Field& child : field.children) children.emplace_back(child, options);
  }

  const Field& field;
  CellParser parser;
  std::vector<RuleRunner> rules;
  std::vector<Node> children;
};

namespace {

namespace json = simdjson::ondemand;
using Node = NestedJudge::Node;

// Walks one cell. A null `node` is a part that the contract says nothing about.
class Walk {
 public:
  Walk(const Column& column, Chunk& chunk, MarksSeen& marks)
      : column_(column), chunk_(chunk), marks_(marks), path_(column.name) {}

  std::string visit(json::value value, const Node* node, std::size_t depth) {
    if (depth > nesting_max) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
    const json::json_type type = value.type();
    if (type == json::json_type::null && trim(value.raw_json_token()) == "null") return absent(node);
    const bool is_object = type == json::json_type::object;
    const Nesting wanted = node != nullptr ? node->field.nesting : Nesting::none;
    if (is_object || type == json::json_type::array) {
      if (node != nullptr && (wanted == Nesting::none ? node->field.column.type.kind != Kind::json
                                                      : is_object == (wanted == Nesting::array)))
        wrong_kind(std::exchange(node, nullptr), is_object ? "an object" : "an array");
      return is_object ? visit_object(value.get_object(), node, depth)
                       : visit_array(value.get_array(), node, depth);
    }
    if (wanted != Nesting::none) wrong_kind(std::exchange(node, nullptr), "a single value");
    if (type == json::json_type::string) return visit_scalar(value.get_string(), CellForm::string, node);
    const std::string_view token = trim(value.raw_json_token());
    if (token != "true" && token != "false" && !is_json_number(token))
      throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    return visit_scalar(token, type == json::json_type::boolean ? CellForm::boolean : CellForm::number, node);
  }

  std::string visit_only_item(json::array array) {
    std::string text;
    for (auto item : array) {
      if (!text.empty()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
      text = visit(item.value(), nullptr, 1);
    }
    return text;
  }

  void complain(std::string_view rule, const std::string& message) {
    constexpr std::size_t reasons_max = 10;
    if (reasons.size() < reasons_max)
      reasons.push_back(
          {column_.name, std::string(rule),
           fmt::format("{} {}", column_.is_secret() ? column_.name : printable(path_), message)});
  }

  std::vector<Reason> reasons;
  bool repaired = false;

 private:
  // Extends the path for the length of a call.
  std::string within(const std::string& step, const auto& action) {
    path_ += step;
    std::string text = action();
    path_.resize(path_.size() - step.size());
    return text;
  }

  void wrong_kind(const Node* node, std::string_view found) {
    const Nesting wanted = node->field.nesting;
    complain("type", fmt::format("is {}, not {}; {}", found,
                                 wanted == Nesting::array  ? "an array"
                                 : wanted != Nesting::none ? "an object"
                                                           : "of type " + node->field.column.type.name(),
                                 any_json_remedy));
  }

  // Applies the rules about size if `value` is a size, and else the others.
  void apply_rules(const Node& node, Value& value, bool is_size) {
    RuleRunner::Rows rows;
    for (const RuleRunner& runner : node.rules) {
      if (is_about_size(node.field, runner.rule()) != is_size) continue;
      runner.run({&value, 1}, rows);
      repaired |= !rows.repaired.empty();
      if (!rows.failed.empty())
        complain(runner.rule().name, is_size ? runner.rule().complaint
                                             : fmt::format("is {}, which {}", shown(value, node.field.column),
                                                           runner.rule().complaint));
    }
  }

  std::string absent(const Node* node) {
    if (node == nullptr) return "null";
    if (node->field.required) complain("required", "is required");
    Value null;
    apply_rules(*node, null, false);
    return "null";
  }

  void check_size(const Node* node, std::size_t size) {
    Value count = Value::exact(size);
    if (node != nullptr) apply_rules(*node, count, true);
  }

  std::string visit_scalar(std::string_view text, CellForm form, const Node* node) {
    std::string out;
    if (node == nullptr || node->field.column.type.kind == Kind::json) {
      if (text.contains('\0')) complain("encoding", explain(Misfit::has_nul, {}));
      if (form != CellForm::string)
        return form == CellForm::number ? canonical_number(text) : std::string(text);
      append_json_string(out, text);
      return out;
    }
    const Column& column = node->field.column;
    Parsed parsed = node->parser.parse(text, chunk_.is_of_xml ? CellForm::plain : form, marks_, chunk_.arena);
    if (!parsed) {
      complain("type", fmt::format("is {}, which {}", shown(text, column.secrecy),
                                   explain(parsed.error(), column.type, text)));
      return "null";
    }
    repaired |= parsed->repaired;
    if (parsed->value.is_null()) return absent(node);
    apply_rules(*node, parsed->value, false);
    append_json(out, parsed->value, column.type);
    return column.type.is_numeric() ? canonical_number(out) : out;
  }

  std::string visit_array(json::array array, const Node* node, std::size_t depth) {
    const Node* item = node != nullptr && !node->children.empty() ? node->children.data() : nullptr;
    std::vector<std::string> seen;
    std::string out = "[";
    std::size_t size = 0;
    for (auto element : array) {
      const std::string text =
          within(fmt::format("[{}]", size), [&] { return visit(element.value(), item, depth + 1); });
      out += (size++ == 0 ? "" : ",") + text;
      if (node != nullptr && node->field.unique_items) seen.push_back(text);
    }
    check_size(node, size);
    std::ranges::sort(seen);
    if (std::ranges::adjacent_find(seen) != seen.end()) complain("uniqueItems", "has an item twice");
    return out + ']';
  }

  // The node for a member's value. Brings `name` to the contract's spelling.
  const Node* member_node(const Node* node, std::string& name) {
    if (node == nullptr) return nullptr;
    if (node->field.nesting == Nesting::map) {
      // Keys are strings in JSON whatever their type, so that is no repair.
      visit_scalar(name, CellForm::plain, node->children.data());
      return &node->children[1];
    }
    for (const Node& child : node->children) {
      if (!std::ranges::contains(child.field.labels, name)) continue;
      name = child.field.column.name;
      return &child;
    }
    return nullptr;
  }

  std::string visit_object(json::object object, const Node* node, std::size_t depth) {
    using Member = std::pair<std::string, std::string>;
    std::vector<Member> members;
    for (auto field : object) {
      std::string name(field.unescaped_key().value());
      std::string text = within(
          '.' + name, [&] { return visit(field.value().value(), member_node(node, name), depth + 1); });
      members.emplace_back(std::move(name), std::move(text));
    }
    std::ranges::sort(members);
    if (std::ranges::adjacent_find(members, {}, &Member::first) != members.end())
      complain("type", "has a member twice");
    if (node != nullptr && node->field.nesting == Nesting::object)
      for (const Node& child : node->children)
        if (!std::ranges::binary_search(members, child.field.column.name, {}, &Member::first))
          within('.' + child.field.column.name, [&] { return absent(&child); });
    const auto is_null = [](const Member& member) { return member.second == "null"; };
    check_size(node, members.size() - static_cast<std::size_t>(std::ranges::count_if(members, is_null)));
    // For a field that the contract declares, missing and null are the same.
    if (node != nullptr && node->field.nesting == Nesting::object)
      std::erase_if(members, [&](const Member& member) {
        return is_null(member) && std::ranges::any_of(node->children, [&](const Node& child) {
                 return child.field.column.name == member.first;
               });
      });
    std::string out = "{";
    for (const auto& [name, text] : members) {
      if (out.size() > 1) out += ',';
      append_json_string(out, name);
      out += ':' + text;
    }
    return out + '}';
  }

  const Column& column_;
  Chunk& chunk_;
  MarksSeen& marks_;
  std::string path_;
};

}  // namespace

bool is_about_size(const Field& field, const Rule& rule) {
  return field.nesting != Nesting::none && std::holds_alternative<SizeLimit>(rule.tests.front());
}

NestedJudge::NestedJudge(const Field& field, SpellingOptions options) {
  // A member may be named like a column.
  options.null_values.by_column.clear();
  root_ = std::make_shared<const Node>(field, options);
}

void NestedJudge::judge(Cells& cells, Chunk& chunk, Verdict& verdict) const {
  const Column& column = root_->field.column;
  const bool takes_any = root_->field.takes_any_json();
  json::parser parser;
  Buffer padded;
  static_assert(Buffer::padding >= simdjson::SIMDJSON_PADDING);
  for (std::uint32_t row = 0; row < cells.values.size(); ++row) {
    Value& value = cells.values[row];
    if (value.is_null()) continue;
    padded.clear();
    // simdjson has a single value only as an item.
    if (takes_any) padded.append("[");
    padded.append(value.text());
    if (takes_any) padded.append("]");
    Walk walk(column, chunk, verdict.marks);
    try {
      json::document document = parser.iterate(padded.data(), padded.size(), padded.size() + Buffer::padding);
      const std::string text = takes_any ? walk.visit_only_item(document.get_array())
                                         : walk.visit(document.get_value(), root_.get(), 1);
      if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
      value = Value::text(chunk.arena.keep(text));
    } catch (const simdjson::simdjson_error& fault) {
      walk.reasons = {
          {column.name, "type",
           fault.error() == simdjson::DEPTH_ERROR
               ? fmt::format("is nested more than {} deep", nesting_max)
               : shown(value, column) + (takes_any ? " is not JSON" : " is not a JSON object or array")}};
    }
    if (walk.repaired) verdict.mark_repaired(row, column);
    if (!walk.reasons.empty()) value = Value::spoilt();
    for (Reason& reason : walk.reasons) verdict.reject(row, std::move(reason));
  }
}

}  // namespace elek

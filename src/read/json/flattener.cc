#include "read/json/flattener.h"

#include <fmt/format.h>

#include <map>
#include <ranges>

#include "base/hash.h"
#include "base/json.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/json/split_record.h"
#include "read/xml/xml_shape.h"
#include "types/line.h"
#include "types/spelling/conversion.h"

namespace elek {
namespace {

// In place of a column, for the list that is unnested.
constexpr std::size_t the_list = ColumnNames::none - 1;

void for_each_node(const PathTree& node, const std::function<void(const PathTree&)>& visit) {
  visit(node);
  for (const PathTree& child : node.children) for_each_node(child, visit);
}

// Each row of a record repeats all of it but the list. If that is more than so many times the record, the
// members that no column reads are left out. Past the bytes, the record is rejected.
constexpr std::size_t repeated_times_whole_max = 64;
constexpr std::size_t repeated_bytes_max = 8 * record_bytes_max;

}  // namespace

// One chunk.
class Flattener::Pass {
 public:
  Pass(const Flattener& plan, Chunk& chunk, Findings& findings)
      : plan_(plan), chunk_(chunk), findings_(findings) {
    for (Chunk::Malformed& record : chunk.malformed) faults_.emplace(record.row, std::move(record.message));
    chunk.malformed.clear();
  }

  void run() {
    if (!plan_.unnest_.empty()) lists_.resize(chunk_.rows());
    for (const auto [root, column] : std::views::zip(plan_.record_.children, plan_.roots_))
      follow_paths(root, column);
    chunk_.columns.resize(plan_.column_count_);
    if (!plan_.unnest_.empty()) unnest();
    if (chunk_.is_of_xml) take_texts_of_elements();
    for (auto& [row, message] : faults_)
      chunk_.malformed.push_back({static_cast<std::uint32_t>(row), std::move(message)});
  }

 private:
  struct Element {
    std::size_t record;
    JsonMember member;  // with no JSON for a record that stays whole
  };

  void set(std::size_t column, std::size_t row, Value value, CellForm form) {
    Cells& cells = chunk_.columns[column];
    if (cells.forms.empty()) spell_cells(cells, chunk_.arena);
    cells.values[row] = value;
    cells.forms[row] = chunk_.is_of_xml && form == CellForm::string ? CellForm::plain : form;
  }

  // A column for one value takes the text of <price currency="EUR">7</price>.
  void take_texts_of_elements() {
    const std::string start = fmt::format(R"({{"{}":)", xml_text);
    std::vector<JsonMember> members;
    for (std::size_t column = 0; column < plan_.column_count_; ++column) {
      const Cells& cells = chunk_.columns[column];
      for (std::size_t row = 0; row < cells.forms.size() && !plan_.structured_.contains(column); ++row) {
        const Value value = cells.values[row];
        if (cells.forms[row] != CellForm::nested || value.is_null() || !value.text().starts_with(start) ||
            !split_json(value.text(), chunk_, members))
          continue;
        set(column, row, members[0].value, CellForm::plain);
        // What a path leads into has been walked.
        if (!plan_.is_root(column) && !findings_.present.contains(column))
          for (const JsonMember& attribute : std::span(members).subspan(1))
            note_unknown(plan_.names_.name(column) + '.' + attribute.key);
      }
    }
  }

  // Of XML, where any element may come twice.
  bool is_an_unwanted_list(const PathTree& node, const JsonMember& member, std::size_t row) {
    if (!chunk_.is_of_xml || !member.json.starts_with('[') || member.form != CellForm::nested ||
        std::ranges::all_of(node.children, [](const PathTree& child) { return is_digit(child.key[0]); }))
      return false;
    faults_.emplace(
        row, fmt::format("the row has several {0}, and a path leads into one; write {0}[0] for the first, or "
                         "unnest them",
                         node.path));
    return true;
  }

  void take(const PathTree& node, const JsonMember& member, std::size_t row) {
    if (node.column == the_list) return void(lists_[row] = member);
    findings_.present.insert(node.column);
    if (member.value.is_null()) return;
    Cells& cells = chunk_.columns[node.column];
    if (cells.values[row].is_null()) return set(node.column, row, member.value, member.form);
    spell_cells(cells, chunk_.arena);
    if (node.is_asked_for || cells.values[row].text() == member.value.text()) return;
    faults_.emplace(
        row,
        fmt::format("both the record and its element have {0}; under the source's columns, write {1} for "
                    "the element's, or $.{0} for the record's",
                    node.key, node.path));
  }

  // `is_kept` if some column takes all of it, so that no key in it is unknown.
  void walk(const PathTree& node, const JsonMember& member, std::size_t row, bool is_kept) {
    if (node.column != ColumnNames::none) take(node, member, row);
    if (member.value.is_null()) return;
    // Under XML, a column for one value does not keep its element's attributes.
    const bool takes_text =
        chunk_.is_of_xml && node.column < the_list && !plan_.structured_.contains(node.column);
    if (node.children.empty() && !(takes_text && member.json.starts_with('{'))) return;
    is_kept = is_kept || (node.column != ColumnNames::none && !takes_text);
    if (member.form != CellForm::nested) return is_kept || takes_text ? void() : note_unknown(node.path);
    if (node.column != the_list && is_an_unwanted_list(node, member, row)) return;
    std::vector<JsonMember> members;
    if (!split_json(member.json, chunk_, members))
      return void(faults_.emplace(row, "the row is not valid JSON, at " + node.path));
    for (const JsonMember& inner : members) {
      if (const PathTree* child = node.child(inner.key)) {
        walk(*child, inner, row, is_kept);
      } else if (!is_kept &&
                 !(chunk_.is_of_xml && inner.key == xml_text && (takes_text || is_text_taken(node)))) {
        note_unknown(node.path + '.' + inner.key);
      }
    }
  }

  // Whether the node is a root that is a column too.
  [[nodiscard]] bool is_text_taken(const PathTree& node) const {
    return node.path == node.key && plan_.names_.find(node.key) < plan_.column_count_;
  }

  void note_unknown(const std::string& path) {
    if (findings_.unknown.size() < columns_max) findings_.unknown.insert(path.substr(0, 1000));
  }

  // A key that is spelt like the path wins over it, but one that only has the column's name does not.
  void clear_for_paths(const PathTree& root, std::size_t row) {
    for_each_node(root, [&](const PathTree& node) {
      if (node.column >= the_list || chunk_.columns[node.column].values[row].is_null()) return;
      if (std::string spare; !chunk_.raw(row, spare).contains('"' + node.path + '"'))
        set(node.column, row, {}, CellForm::plain);
    });
  }

  void follow_paths(const PathTree& root, std::size_t column) {
    spell_cells(chunk_.columns[column], chunk_.arena);
    bool is_kept = column < plan_.column_count_ && (!chunk_.is_of_xml || plan_.structured_.contains(column));
    bool is_asked_for = false;
    for_each_node(root, [&](const PathTree& node) {
      is_kept = is_kept && node.column != column;
      is_asked_for = is_asked_for || node.is_asked_for;
    });
    for (std::size_t row = 0; row < chunk_.rows(); ++row) {
      const Value value = chunk_.columns[column].values[row];
      if (value.is_null() || faults_.contains(row)) continue;
      CellForm form = chunk_.columns[column].forms[row];
      // An object may come as text.
      if (is_asked_for && form <= CellForm::string && root.column != the_list &&
          value.text().starts_with("{\""))
        form = CellForm::nested;
      if (form == CellForm::unreadable) faults_.emplace(row, root.key + " has a value that cannot be read");
      (form == CellForm::nested ? findings_.nested_roots : findings_.other_roots).insert(column);
      if (form != CellForm::nested && root.column != the_list) continue;
      clear_for_paths(root, row);
      walk(root, {{}, value.text(), value, form}, row, is_kept);
    }
  }

  // False if it cannot be split.
  bool split_list(std::size_t record, std::vector<JsonMember>& members) {
    const JsonMember& list = lists_[record];
    members.clear();
    if (faults_.contains(record) || std::ranges::contains(chunk_.tombstones, record) ||
        std::ranges::contains(chunk_.passed_over, record))
      return false;
    if (list.value.is_null()) return true;
    if (list.form != CellForm::nested || !list.json.starts_with('[')) {
      faults_[record] = plan_.unnest_ + " is no list, which unnest needs from JSON, XML, Parquet or Avro";
    } else if (!split_json(list.json, chunk_, members)) {
      faults_[record] = "the row is not valid JSON, at " + plan_.unnest_;
    } else if (std::ssize(members) > elements_max) {
      faults_[record] =
          fmt::format("{} has more than the limit of {} elements", plan_.unnest_, grouped(elements_max));
    }
    return !faults_.contains(record);
  }

  std::string without_unread_members(std::string_view object, const PathTree& node) {
    std::vector<JsonMember> members;
    if (!object.starts_with('{') || !split_json(object, chunk_, members)) return std::string(object);
    std::string kept;
    for (const JsonMember& member : members) {
      const PathTree* child = node.child(member.key);
      const bool is_column = &node == &plan_.record_ && plan_.names_.find(member.key) < plan_.column_count_;
      if (child == nullptr && !is_column) continue;
      append_json_string(kept += kept.empty() ? "" : ",", member.key);
      kept += ':';
      kept += is_column || child->column != ColumnNames::none ? std::string(member.json)
                                                              : without_unread_members(member.json, *child);
    }
    return '{' + kept + '}';
  }

  // It leaves the record whole, as its one element, if it cannot be split.
  SplitRecord split_record(std::size_t record, std::string_view raw, std::vector<JsonMember>& members) {
    const SplitRecord whole(raw, lists_[record].json, list_key_);
    if (split_list(record, members)) {
      if (whole.repeated_bytes(members.size()) <=
          std::min(repeated_times_whole_max * std::max(raw.size(), 4 * kibibyte), record_bytes_max))
        return whole;
      const SplitRecord lean(chunk_.arena.keep(without_unread_members(trim(raw), plan_.record_)),
                             lists_[record].json, list_key_);
      if (lean.repeated_bytes(members.size()) <= repeated_bytes_max) return lean;
      faults_[record] = fmt::format(
          "its {} elements of {} would each repeat the rest of it, past the limit of {} MB in all; load the "
          "large values into a table of their own",
          grouped(std::ssize(members)), plan_.unnest_, repeated_bytes_max / mebibyte);
    }
    members = {JsonMember{}};
    return whole;
  }

  void repeat_records(const std::vector<Element>& elements) {
    const auto repeated = [&](const auto& of_records) {
      std::remove_cvref_t<decltype(of_records)> result;
      for (const Element& element : elements) result.push_back(of_records[element.record]);
      return result;
    };
    for (Cells& cells : chunk_.columns) {
      cells.values = repeated(cells.values);
      if (!cells.forms.empty()) cells.forms = repeated(cells.forms);
    }
    for (const std::size_t column : plan_.of_element_only_)
      chunk_.columns[column] = {std::vector<Value>(elements.size())};
    chunk_.origins = repeated(chunk_.origins);
    std::map<std::size_t, std::string> faults;
    std::vector<std::uint32_t> tombstones;
    std::vector<std::uint32_t> passed_over;
    for (std::uint32_t row = 0; row < elements.size(); ++row) {
      const auto& [record, member] = elements[row];
      chunk_.origins[row].line =
          element_line(chunk_.origins[row].line, member.json.empty() ? 0 : std::stoll(member.key) + 1);
      if (faults_.contains(record)) faults[row] = faults_[record];
      if (member.json.empty() && std::ranges::contains(chunk_.tombstones, record)) tombstones.push_back(row);
      if (member.json.empty() && std::ranges::contains(chunk_.passed_over, record))
        passed_over.push_back(row);
    }
    faults_ = std::move(faults);
    chunk_.tombstones = std::move(tombstones);
    chunk_.passed_over = std::move(passed_over);
  }

  void note_own_columns() {
    for (std::size_t column = 0; column < plan_.column_count_; ++column)
      if (!plan_.of_element_only_.contains(column) &&
          !std::ranges::all_of(chunk_.columns[column].values, &Value::is_null))
        findings_.of_records.insert(column);
  }

  void set_aside(std::span<const std::size_t> records) {
    chunk_.empty_records = records.empty() ? nullptr : std::make_shared<Chunk>();
    if (records.empty()) return;
    Chunk& aside = *chunk_.empty_records;
    aside.reset(plan_.column_count_);
    for (const std::size_t record : records) {
      aside.origins.push_back({element_line(chunk_.origins[record].line, 0)});
      for (const auto [from, to] : std::views::zip(chunk_.columns, aside.columns)) {
        to.typed = from.typed;
        to.values.push_back(from.values[record]);
        if (!from.forms.empty()) to.forms.push_back(from.forms[record]);
      }
    }
  }

  void unnest() {
    std::vector<Element> elements;
    std::vector<SplitRecord> records;
    std::vector<JsonMember> members;
    std::string spare;
    std::vector<std::size_t> emptied;
    chunk_.records.emplace();
    for (std::size_t record = 0; record < chunk_.rows(); ++record) {
      const std::string_view raw = chunk_.raw(record, spare);
      records.push_back(split_record(record, chunk_.render ? chunk_.arena.keep(raw) : raw, members));
      chunk_.records->push_back(hash_of(raw));
      findings_.empty_records += members.empty() ? 1 : 0;
      if (members.empty() && !lists_[record].value.is_null()) emptied.push_back(record);
      for (JsonMember& member : members) elements.push_back({record, std::move(member)});
    }
    note_own_columns();
    set_aside(emptied);
    repeat_records(elements);
    for (std::size_t row = 0; row < elements.size(); ++row) {
      const JsonMember& member = elements[row].member;
      if (member.value.is_null()) continue;
      ++findings_.elements;
      if (!member.json.starts_with('{') && plan_.element_.column == ColumnNames::none)
        faults_.emplace(row, fmt::format("an element of {0} is no object; a column named {0} would take it",
                                         plan_.unnest_));
      walk(plan_.element_, member, row, false);
    }
    chunk_.is_of_a_sheet = false;
    chunk_.render = [elements = std::move(elements), records = std::move(records)](std::size_t row,
                                                                                   std::string& out) {
      const auto& [record, member] = elements[row];
      records[record].render(member.json, out);
    };
  }

  const Flattener& plan_;
  Chunk& chunk_;
  Findings& findings_;
  std::map<std::size_t, std::string> faults_;  // by row; the first is told
  std::vector<JsonMember> lists_;              // of each record
  std::string list_key_ = '"' + steps_of(plan_.unnest_).back() + '"';
};

void Flattener::Findings::add(const Findings& more) {
  present.insert(more.present.begin(), more.present.end());
  of_records.insert(more.of_records.begin(), more.of_records.end());
  nested_roots.insert(more.nested_roots.begin(), more.nested_roots.end());
  other_roots.insert(more.other_roots.begin(), more.other_roots.end());
  if (unknown.size() < columns_max) unknown.insert(more.unknown.begin(), more.unknown.end());
  elements += more.elements;
  empty_records += more.empty_records;
}

Flattener::Flattener(const Plan& plan)
    : column_count_(plan.labels.size()),
      unnest_(plan.unnest),
      structured_(plan.structured),
      element_{.path = unnest_} {
  std::vector<std::vector<std::string>> labels = plan.labels;
  if (!unnest_.empty()) {
    record_.add(steps_of(unnest_)).column = the_list;
    add_element_paths(plan);
  }
  for (const auto& [column, alias] : plan.aliases) {
    const std::string name = alias.starts_with("$.") ? alias.substr(2) : alias;
    if (name != alias) labels[column].push_back(name);
    const std::vector<std::string> steps = steps_of(name);
    if (steps.size() == 1 || of_element_only_.contains(column)) continue;
    PathTree& node = record_.add(steps);
    node.column = column;
    node.is_asked_for = true;
  }
  const ColumnNames own(labels);
  std::vector<std::size_t> unplaced = plan.derived;
  for (const PathTree& root : record_.children) {
    if (roots_.emplace_back(own.find(root.key)) != ColumnNames::none) continue;
    roots_.back() = unplaced.emplace_back(labels.size());
    labels.push_back({root.key});
  }
  record_.index();
  element_.index();
  names_ = ColumnNames(labels, std::move(unplaced));
}

void Flattener::add_element_paths(const Plan& plan) {
  const std::vector<std::string> list = steps_of(unnest_);
  std::set<std::size_t> settled(plan.derived.begin(), plan.derived.end());
  for (std::size_t column = 0; column < column_count_; ++column) {
    for (const std::string& label : plan.labels[column]) {
      const std::vector<std::string> steps = steps_of(label);
      if (label.starts_with("$.")) settled.insert(column);
      if (steps.size() < list.size() ||
          !std::equal(list.begin(), list.end(), steps.begin(), equal_ignoring_case))
        continue;
      PathTree& node = element_.add(std::span(steps).subspan(list.size()));
      node.column = column;
      node.is_asked_for = true;
      of_element_only_.insert(*settled.insert(column).first);
    }
  }
  element_.index();
  for (std::size_t column = 0; column < column_count_; ++column) {
    if (settled.contains(column)) continue;
    for (const std::string& label : plan.labels[column]) {
      const bool is_alias = std::ranges::contains(plan.aliases, std::pair(column, label));
      const std::vector<std::string> steps = is_alias ? steps_of(label) : std::vector{label};
      if (const PathTree* taken = element_.child(label); taken != nullptr && taken->is_asked_for) continue;
      if (PathTree& node = element_.add(steps); !node.is_asked_for) node.column = column;
    }
  }
}

bool Flattener::has_a_path(std::size_t column) const {
  bool found = false;
  for_each_node(record_, [&](const PathTree& node) { found = found || node.column == column; });
  return found;
}

void Flattener::flatten(Chunk& chunk, Findings& findings) const {
  if (!roots_.empty() || chunk.is_of_xml) Pass(*this, chunk, findings).run();
}

void Flattener::amend(Outline& outline, const Findings& findings) const {
  if (outline.present.size() < names_.size()) return;
  for (const auto [root, column] : std::views::zip(record_.children, roots_)) {
    // An element of XML may just lack its attributes.
    const bool is_plain = findings.other_roots.contains(column) && root.column != the_list &&
                          (outline.header != header_of_xml || column >= column_count_);
    const bool is_there = outline.present[column];
    if (is_plain && column >= column_count_) outline.unknown.push_back(root.key);
    for_each_node(root, [&](const PathTree& node) {
      if (node.column == the_list && !is_there && !outline.fault)
        outline.fault = fmt::format("no record has {}, which the source's unnest names", in_quotes(unnest_));
      // With no value to go by, nothing can be said to be missing.
      if (node.column < the_list && is_there && !is_plain && !findings.nested_roots.contains(column))
        outline.present[node.column] = true;
    });
  }
  outline.present.resize(column_count_);
  for (const std::size_t column : of_element_only_) outline.present[column] = false;
  for (const std::size_t column : findings.present) outline.present[column] = true;
  if (!unnest_.empty() && findings.elements == 0) outline.present.assign(column_count_, true);
  outline.unknown.insert(outline.unknown.end(), findings.unknown.begin(), findings.unknown.end());
}

}  // namespace elek

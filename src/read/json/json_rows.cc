#include "read/json/json_rows.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <unordered_map>

#include <utility>
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/json/json_shape.h"
#include "read/text_cutter.h"
#include "types/spelling/number.h"

namespace elek {
namespace {

namespace json = simdjson::ondemand;
using simdjson::error_code;

struct RecordHeader {
  std::int64_t line;
  std::size_t size;
};

std::string_view without_trailing_space(std::string_view token) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; };
  while (!token.empty() && is_space(token.back())) token.remove_suffix(1);
  return token;
}

// simdjson skips what is not asked for without checking it.
error_code verify(json::value value, std::size_t depth) {
  if (depth > nesting_max) return simdjson::DEPTH_ERROR;
  const std::string_view token = without_trailing_space(value.raw_json_token());
  json::value inner;
  if (token == "{") {
    for (auto field : value.get_object()) {
      if (const error_code fault = field.value().get(inner)) return fault;
      if (const error_code fault = verify(inner, depth + 1)) return fault;
    }
  } else if (token == "[") {
    for (auto element : value.get_array()) {
      if (const error_code fault = element.get(inner)) return fault;
      if (const error_code fault = verify(inner, depth + 1)) return fault;
    }
  } else if (token.starts_with('"')) {
    return value.get_raw_json_string().error();
  } else if (token != "true" && token != "false" && token != "null" && !is_json_number(token)) {
    return simdjson::TAPE_ERROR;
  }
  return simdjson::SUCCESS;
}

std::string describe(error_code fault) {
  switch (fault) {
    case simdjson::UTF8_ERROR: return "the row is not UTF-8; set the source's encoding, such as windows-1252";
    case simdjson::DEPTH_ERROR: return fmt::format("the row is nested more than {} deep", nesting_max);
    case simdjson::INCORRECT_TYPE: return "the row is not a JSON object";
    default: return "the row is not valid JSON";
  }
}

}  // namespace

class JsonRows::Worker {
 public:
  explicit Worker(const ColumnNames& columns)
      : present(columns.size()), columns_(columns), filled_in_(columns.size()) {}

  void begin(Chunk& chunk) {
    chunk_ = &chunk;
    chunk.reset(columns_.size());
    for (Cells& cells : chunk.columns) {
      cells.values.assign(chunk.rows_max, Value{});
      cells.forms.resize(chunk.rows_max);
    }
    // A row that is not UTF-8 is malformed, so only escapes can bring in anything unchecked.
    chunk.text = is_ascii(chunk.bytes.view()) ? TextQuality::ascii : TextQuality::utf8;
    all_utf8_ = chunk.text == TextQuality::ascii || is_utf8(chunk.bytes.view());
    has_escapes_ = chunk.bytes.view().contains('\\');
  }

  // Returns whether the row is well formed.
  bool add(std::int64_t line, std::string_view text) {
    if (text.size() > record_bytes_max) throw record_too_long(line);
    const std::size_t row = chunk_->rows();
    invariant(row < chunk_->rows_max, "a chunk has no more records than lines");
    chunk_->origins.push_back({line, text});
    if ((all_utf8_ || is_utf8(text)) && shape_.read(text, *chunk_, row)) return true;
    ++rows_;
    fault_.clear();
    holes_.clear();
    if (const error_code fault = read_object(text, line, row); fault != simdjson::SUCCESS && fault_.empty())
      fault_ = describe(fault);
    if (fault_.empty()) {
      const auto is_nested = [](const JsonShape::Hole& hole) {
        return hole.token == "{" || hole.token == "[";
      };
      if (std::ranges::any_of(holes_, is_nested)) holes_.clear();
      shape_.cut_from(text, holes_);
      return any_object = true;
    }
    chunk_->malformed.push_back({static_cast<std::uint32_t>(row), fault_});
    return false;
  }

  void end() {
    for (Cells& cells : chunk_->columns) {
      cells.values.resize(chunk_->rows());
      cells.forms.resize(chunk_->rows());
    }
    if (std::exchange(has_nested_, false)) std::ranges::for_each(chunk_->columns, &Cells::restore_unreadable);
  }

  std::vector<bool> present;
  std::map<std::string, std::pair<std::int64_t, std::size_t>> unknown;  // where each was first seen
  bool any_object = false;

 private:
  struct Key {
    std::string escaped;
    std::size_t column = ColumnNames::none;
    bool known = false;
  };

  error_code read_object(std::string_view text, std::int64_t line, std::size_t row) {
    json::document document;
    json::object object;
    if (const error_code fault =
            parser_.iterate(text.begin(), text.size(), text.size() + Buffer::padding).get(document))
      return fault;
    if (const error_code fault = document.get_object().get(object))
      return text.starts_with('{') ? simdjson::TAPE_ERROR : fault;
    std::size_t position = 0;
    for (auto member : object) {
      json::field field;
      if (const error_code fault = std::move(member).get(field)) return fault;
      if (position == columns_max) {
        fault_ = fmt::format("the row has more than the limit of {} keys", grouped(columns_max));
        return simdjson::CAPACITY;
      }
      // Rows mostly have their keys in one order, so the last row's key here is tried first.
      if (position == order_.size()) order_.emplace_back();
      Key& key = order_[position++];
      if (!key.known || key.escaped != field.escaped_key())
        if (const error_code fault = find_column(field, key, {line, position})) return fault;
      const std::string_view token = without_trailing_space(field.value().raw_json_token());
      holes_.push_back({token, key.column});
      if (const error_code fault = key.column == ColumnNames::none
                                       ? verify(field.value(), 2)
                                       : read_cell(field.value(), token, key.column, row))
        return fault;
    }
    return document.at_end() ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
  }

  error_code find_column(json::field& field, Key& key, std::pair<std::int64_t, std::size_t> place) {
    key = {std::string(field.escaped_key()), ColumnNames::none, true};
    if (const auto cached = found_.find(key.escaped); cached != found_.end()) {
      key.column = cached->second;
      return simdjson::SUCCESS;
    }
    std::string_view name;
    if (const error_code fault = field.unescaped_key().get(name)) {
      key.known = false;
      return fault;
    }
    key.column = columns_.find(name);
    if (key.column != ColumnNames::none) present[key.column] = true;
    constexpr std::size_t name_bytes_max = 1000;
    if (found_.size() > 2 * columns_max) return simdjson::SUCCESS;
    if (name.size() <= name_bytes_max) found_.emplace(key.escaped, key.column);
    if (key.column == ColumnNames::none && unknown.size() <= columns_max)
      unknown.emplace(name.substr(0, name_bytes_max), place);
    return simdjson::SUCCESS;
  }

  error_code read_cell(json::value value, std::string_view text, std::size_t column, std::size_t row) {
    if (std::exchange(filled_in_[column], rows_) == rows_) {
      fault_ = fmt::format(
          "the row has {} twice; if its keys differ in letter case or gaps, give each a column, and list its "
          "name under the source's columns",
          columns_.name(column));
      return simdjson::TAPE_ERROR;
    }
    CellForm form = CellForm::number;
    if (text.starts_with('"')) {
      form = CellForm::string;
      text = text.substr(1, text.size() - 2);
      if (const error_code fault = has_escapes_ && text.contains('\\') ? unescape(value, text)
                                                                       : value.get_raw_json_string().error())
        return fault;
    } else if (text == "{" || text == "[") {
      form = CellForm::nested;
      has_nested_ = true;
      if (const error_code fault = value.raw_json().get(text)) return fault;
    } else if (text == "null") {
      return simdjson::SUCCESS;
    } else if (text == "true" || text == "false") {
      form = CellForm::boolean;
    } else if (!is_json_number(text)) {
      fault_ = fmt::format("the row is not valid JSON, at {}", columns_.name(column));
      return simdjson::TAPE_ERROR;
    }
    Cells& cells = chunk_->columns[column];
    cells.values[row] = Value::text(text);
    cells.forms[row] = form;
    return simdjson::SUCCESS;
  }

  error_code unescape(json::value& value, std::string_view& text) {
    if (const error_code fault = value.get_string().get(text)) return fault;
    text = chunk_->keep_text(text).text();
    return simdjson::SUCCESS;
  }

  const ColumnNames& columns_;
  json::parser parser_;
  std::vector<Key> order_;
  std::unordered_map<std::string, std::size_t> found_;
  std::vector<std::uint64_t> filled_in_;  // for each column, the last row that had it
  std::uint64_t rows_ = 0;
  Chunk* chunk_ = nullptr;
  JsonShape shape_;
  std::vector<JsonShape::Hole> holes_;  // of the row that is being parsed
  bool all_utf8_ = false;
  bool has_escapes_ = false;
  bool has_nested_ = false;
  std::string fault_;
};

JsonRows::JsonRows(const ColumnNames& columns, std::size_t workers) : columns_(columns) {
  static_assert(Buffer::padding >= simdjson::SIMDJSON_PADDING);
  while (workers_.size() < workers) workers_.push_back(std::make_unique<Worker>(columns));
}

JsonRows::~JsonRows() = default;

void JsonRows::scan_lines(Chunk& chunk, std::size_t worker) {
  Worker& rows = *workers_[worker];
  rows.begin(chunk);
  const bool has_returns = chunk.bytes.view().contains('\r');
  std::int64_t line = chunk.first_line;
  for (std::string_view rest = chunk.bytes.view(); !rest.empty(); ++line) {
    std::string_view text = rest.substr(0, rest.find('\n'));
    if (has_returns) text = text.substr(0, text.find('\r'));
    const bool ends_file = chunk.last && text.size() == rest.size();
    rest.remove_prefix(
        std::min(rest.size(), text.size() + (rest.substr(text.size()).starts_with("\r\n") ? 2 : 1)));
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());  // files were joined
    if (trim(text).empty()) continue;
    if (!rows.add(line, text) && ends_file && text.starts_with('{') && !trim(text).ends_with('}'))
      chunk.cut_short = "the row is not closed";
  }
  rows.end();
}

void JsonRows::append_record(Buffer& bytes, std::int64_t line, std::string_view text) {
  bytes.grow_to(store(bytes.room(sizeof(RecordHeader)), RecordHeader{line, text.size()}));
  bytes.append(text);
}

void JsonRows::scan_records(Chunk& chunk, std::size_t worker) {
  Worker& rows = *workers_[worker];
  rows.begin(chunk);
  for (std::string_view rest = chunk.bytes.view(); !rest.empty();) {
    const auto header = load<RecordHeader>(rest.begin());
    rows.add(header.line, rest.substr(sizeof header, header.size));
    rest.remove_prefix(sizeof header + header.size);
  }
  rows.end();
}

Outline JsonRows::outline() const {
  // With no object to go by, nothing can be said to be missing.
  Outline outline{
      .present = std::vector<bool>(columns_.size(), std::ranges::none_of(workers_, &Worker::any_object))};
  std::multimap<std::pair<std::int64_t, std::size_t>, std::string> unknown;
  for (const auto& worker : workers_) {
    for (std::size_t column = 0; column < outline.present.size(); ++column)
      if (worker->present[column]) outline.present[column] = true;
    for (const auto& [name, place] : worker->unknown) unknown.emplace(place, name);
  }
  for (const auto& [place, name] : unknown)
    if (outline.unknown.size() <= columns_max && !std::ranges::contains(outline.unknown, name))
      outline.unknown.push_back(name);
  return outline;
}

}  // namespace elek

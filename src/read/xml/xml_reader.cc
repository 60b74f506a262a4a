#include "read/formats.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>

#include "base/text.h"
#include "base/unicode.h"
#include "read/json/json_rows.h"
#include "read/xml/xml_file.h"
#include "read/xml/xml_record.h"

namespace elek {
namespace {

// "day.sale", or "/day/sale" where a name has a dot. Prefixes are dropped.
std::vector<std::string> steps_of_root(std::string_view root) {
  std::vector<std::string> steps;
  for (const std::string_view step : split(root, root.contains('/') ? '/' : '.'))
    if (!step.empty()) steps.emplace_back(local_name(step));
  return steps;
}

class XmlReader final : public Reader, private XmlHandler {
 public:
  explicit XmlReader(const ReadRequest& request)
      : columns_(request.columns),
        given_root_(request.options.root),
        root_(steps_of_root(given_root_.empty() ? "*.*" : given_root_)),
        shape_(request.options.xml_shape),
        record_(shape_.get()),
        file_(request, *this),
        rows_(request.columns, request.resources.workers()),
        chunk_bytes_(request.resources.chunk_bytes) {}

  bool cut(Chunk& chunk) override {
    chunk.bytes.clear();
    for (chunk.rows_max = 0;
         chunk.rows_max < Chunk::rows_fitting(columns_.size()) && chunk.bytes.size() < chunk_bytes_;
         ++chunk.rows_max) {
      while (ready_.empty() && file_.step()) {
      }
      if (ready_.empty()) break;
      JsonRows::append_record(chunk.bytes, ready_.front().first, ready_.front().second);
      ready_bytes_ -= ready_.front().second.size();
      ready_.pop_front();
    }
    chunk.file_position = file_.position();
    if (steps_seen_ == 0 || steps_seen_ + 1 < root_.size()) throw no_element_at_root();
    return chunk.rows_max != 0;
  }

  void scan(Chunk& chunk, std::size_t worker) override {
    rows_.scan_records(chunk, worker);
    chunk.is_of_xml = true;
    for (Cells& cells : chunk.columns) std::ranges::replace(cells.forms, CellForm::string, CellForm::plain);
  }

  [[nodiscard]] Outline outline() const override {
    Outline outline = rows_.outline();
    outline.header = header_of_xml;
    outline.may_need_root = true;
    if (record_.has_only_missed_its_list())
      outline.fault = "no record has the element that the source's unnest names";
    if (!namesake_.empty())
      outline.note =
          fmt::format("left out the elements at {}, as the source's root is {}", namesake_, given_root_);
    outline.beside_root = lists_beside_;
    // A day without sales is no fault, but a misspelt root must not pass for one.
    if (last_line_ == 0 && (has_columns_elsewhere_ || !namesake_.empty() || !lists_beside_.empty()))
      outline.surprises.push_back(
          {Sign::rows_above,
           no_element_at_root().describe() + ", or release the batch if it just has no rows", given_root_});
    return outline;
  }

 private:
  void open(std::string_view name, Attributes attributes) override {
    record_.note_namespaces(attributes);
    if (!record_.is_open()) {
      if (!step_to_a_row(name, attributes)) return;
      last_line_ = std::max(file_.line(), last_line_ + 1);
    }
    record_.open(name, attributes);
    require_room();
  }

  void text(std::string_view piece) override {
    if (!record_.is_open()) return;
    record_.text(piece);
    require_room();
  }

  void close(std::string_view name) override {
    if (record_.is_open()) {
      const std::optional<std::string_view> json = record_.close(name);
      if (json) ready_bytes_ += ready_.emplace_back(last_line_, *json).second.size();
      require_room();
      if (!json) return;
    }
    last_closed_ = std::move(path_.back());
    path_.pop_back();
    steps_taken_ = std::min(steps_taken_, path_.size());
  }

  // For an element that is in no row. Returns whether it is one.
  bool step_to_a_row(std::string_view name, Attributes attributes) {
    const bool repeats = name == std::exchange(last_closed_, "");
    const bool is_on_the_way = steps_taken_ == path_.size() &&
                               (root_[steps_taken_] == "*" || equal_ignoring_case(root_[steps_taken_], name));
    path_.emplace_back(name);
    if (!is_on_the_way) {
      note_passed_over(name, attributes, repeats);
      return false;
    }
    steps_seen_ = std::max(steps_seen_, ++steps_taken_);
    if (steps_taken_ < root_.size()) return false;
    if (last_line_ == 0) first_row_ = path_text();
    if (given_root_.empty() && last_line_ != 0 && !repeats)
      throw Error(ErrorKind::input,
                  fmt::format("the XML has both {} and {}, so it is not known which are its rows", first_row_,
                              path_text()),
                  {.line = file_.line()},
                  "set the source's root to the path of a row, such as " + path_text());
    return true;
  }

  void note_passed_over(std::string_view name, Attributes attributes, bool repeats) {
    constexpr std::size_t lists_told_max = 5;
    if (first_passed_over_.empty() || (repeats && lists_beside_.empty())) first_passed_over_ = path_text();
    if (namesake_.empty() && name == root_.back()) namesake_ = path_text();
    if (repeats && lists_beside_.size() < lists_told_max &&
        !std::ranges::contains(lists_beside_, path_text()))
      lists_beside_.push_back(path_text());
    if (last_line_ != 0) return;
    const auto is_a_column = [&](std::string_view field) {
      return columns_.find(field) != ColumnNames::none;
    };
    has_columns_elsewhere_ = has_columns_elsewhere_ || is_a_column(name);
    for (const char** pair = attributes.pairs; *pair != nullptr; pair += 2)
      has_columns_elsewhere_ = has_columns_elsewhere_ || is_a_column(local_name(pair[0]));
  }

  [[nodiscard]] Error no_element_at_root() const {
    const std::string& other = namesake_.empty() ? first_passed_over_ : namesake_;
    return {ErrorKind::input,
            fmt::format("the XML has no element at {}{}", in_quotes(given_root_),
                        other.empty() ? "" : ", but has " + other),
            {},
            "set the source's root to the path of a row, from the outermost element on"};
  }

  void require_room() const {
    if (record_.is_too_large())
      throw Error(ErrorKind::input,
                  fmt::format("a record is past the limit of {} MB, or of {} names",
                              record_bytes_max / mebibyte, grouped(columns_max)),
                  {.line = last_line_}, "if it holds the rows, set the source's root to the path of one");
    // Entities and default attributes can make much of one block.
    if (ready_bytes_ > 3 * record_bytes_max)
      throw Error(ErrorKind::input, "the XML's entities expand past the limit", {.line = file_.line()},
                  "have it sent without them");
  }

  [[nodiscard]] std::string path_text() const {
    return printable(fmt::to_string(fmt::join(path_, ".")).substr(0, 200));
  }

  const ColumnNames& columns_;
  std::string given_root_;
  std::vector<std::string> root_;
  std::shared_ptr<const PathTree> shape_;
  XmlRecord record_;
  XmlFile file_;
  JsonRows rows_;
  std::size_t chunk_bytes_;
  std::deque<std::pair<std::int64_t, std::string>> ready_;  // records, by their line
  std::size_t ready_bytes_ = 0;
  std::int64_t last_line_ = 0;

  std::vector<std::string> path_;  // of the open elements, up to a row
  std::size_t steps_taken_ = 0;    // how many of them are the root's
  std::size_t steps_seen_ = 0;
  std::string last_closed_;
  std::string first_row_;

  // Of what is not read.
  std::string first_passed_over_;
  std::string namesake_;  // of a row
  std::vector<std::string> lists_beside_;
  bool has_columns_elsewhere_ = false;
};

}  // namespace

std::unique_ptr<Reader> open_xml(const ReadRequest& request) {
  if (!request.options.root.empty() && steps_of_root(request.options.root).empty())
    throw Error(ErrorKind::input, "the source's root names no element", {},
                "write the path of a row, such as day.sale");
  return std::make_unique<XmlReader>(request);
}

}  // namespace elek

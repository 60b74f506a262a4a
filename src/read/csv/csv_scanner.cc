#include "read/csv/csv_scanner.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/columns.h"
#include "read/csv/simd.h"

namespace elek {
namespace {

Value cell(std::string_view text) { return text.empty() ? Value{} : Value::text(text); }

// Walks the positions of the delimiters, quotes and line ends.
class Marks {
 public:
  Marks(const std::uint64_t* words, std::size_t from)
      : words_(words), word_(from / 64), bits_(words[word_] & (~0ULL << (from % 64))) {}

  std::size_t next() {
    while (bits_ == 0) bits_ = words_[++word_];
    const std::size_t at = (word_ * 64) + static_cast<std::size_t>(std::countr_zero(bits_));
    bits_ &= bits_ - 1;
    return at;
  }

 private:
  const std::uint64_t* words_;
  std::size_t word_;
  std::uint64_t bits_;
};

class Scanner {
 public:
  Scanner(Chunk& chunk, const CsvLayout& layout)
      : chunk_(chunk), layout_(layout), text_(chunk.bytes.view()), line_(chunk.first_line) {
    chunk.reset(layout.column_count);
    chunk.origins.reserve(chunk.rows_max);
    for (Cells& cells : chunk.columns) cells.values.resize(chunk.rows_max);
    if (std::ranges::contains(layout.columns, ColumnNames::none)) unwanted_.resize(chunk.rows_max);
    for (const std::size_t column : layout.columns)
      targets_.push_back(column == ColumnNames::none ? unwanted_.data()
                                                     : chunk.columns[column].values.data());
    for (const auto [name, target] : std::views::zip(layout.names, targets_))
      if (telling_ == nullptr && !name.empty() && target != unwanted_.data()) telling_ = target;
  }

  void scan_by_marks() {
    std::vector<std::uint64_t> words((text_.size() / 64) + 1);
    const simd::Oddities oddities = simd::mark_csv(text_, layout_.dialect.delimiter, words.data());
    if (!oddities.nul && (!oddities.non_ascii || is_utf8(text_)))
      chunk_.text = oddities.non_ascii ? TextQuality::utf8 : TextQuality::ascii;
    if (layout_.dialect.aligned || (oddities.non_ascii && text_.contains(byte_order_mark)))
      return scan_by_grammar();
    // A NUL past the end, marked, stops every walk without a test of its own.
    chunk_.bytes.data()[text_.size()] = '\0';
    words.back() |= 1ULL << (text_.size() % 64);
    while (at_ < text_.size()) {
      take_regular_records(Marks(words.data(), at_));
      if (at_ < text_.size()) take_by_grammar();
    }
  }

  void scan_by_grammar() {
    while (at_ < text_.size()) take_by_grammar();
  }

  void finish() {
    std::vector<bool> present(layout_.column_count);
    for (const std::size_t column : layout_.columns)
      if (column != ColumnNames::none) present[column] = true;
    for (std::size_t column = 0; column < present.size(); ++column) {
      if (!present[column]) chunk_.columns[column].values.clear();
      chunk_.columns[column].values.resize(chunk_.rows());
    }
    chunk_.is_of_a_sheet = true;
    if (!chunk_.last || chunk_.rows() == 0) return;
    const std::string_view rest(chunk_.origins.back().raw.end(), text_.end());
    chunk_.may_end_in_totals = rest.find_first_not_of(layout_.dialect.blanks()) == std::string_view::npos;
  }

 private:
  // Takes records until one is malformed, may be blank, or lacks its line end.
  void take_regular_records(Marks marks) {
    const char* const text = text_.begin();
    const char delimiter = layout_.dialect.delimiter;
    const bool padded = layout_.dialect.padded;
    const std::span<Value* const> targets = targets_;
    for (std::size_t row = chunk_.rows(); row < chunk_.rows_max; ++row) {
      std::size_t start = at_;
      std::size_t end = 0;
      bool broke_lines = false;
      bool has_content = false;
      for (Value* const& target : targets) {
        end = marks.next();
        std::string_view field(text + start, end - start);
        if (text[end] == '"' && !take_quotes(marks, start, end, field, broke_lines)) [[unlikely]]
          return;
        const bool last = &target == &targets.back();
        if (last ? text[end] != '\n' && text[end] != '\r' : text[end] != delimiter) [[unlikely]]
          return;
        target[row] = cell(field);
        has_content |= !field.empty() && field[0] > ' ' && field[0] < '\x7f';
        start = end + (padded && text[end + 1] == ' ' ? 2 : 1);
      }
      const std::string_view raw(text + at_, end - at_);
      if (!has_content || raw.size() > record_bytes_max || may_be_a_header(row) || !raw.ends_with(ending_))
          [[unlikely]]
        return;
      chunk_.origins.push_back({line_, raw});
      line_ += 1 + (broke_lines ? static_cast<std::int64_t>(simd::count_line_ends(raw)) : 0);
      at_ = (text[end] == '\r' && text[end + 1] == '\n' ? marks.next() : end) + 1;
    }
  }

  [[nodiscard]] bool may_be_a_header(std::size_t row) const {
    return telling_ != nullptr && !telling_[row].is_null() && layout_.may_be_a_name(telling_[row].text());
  }

  // The mark at `end` is a quote. Moves `end` to the field's end; false if the field is irregular.
  bool take_quotes(Marks& marks, std::size_t start, std::size_t& end, std::string_view& field,
                   bool& broke_lines) {
    const char* const text = text_.begin();
    if (end != start || !layout_.dialect.has_quotes) {
      while (text[end] == '"') end = marks.next();
      field = {text + start, end - start};
      return true;
    }
    bool escaped = false;
    for (;;) {
      const std::size_t mark = marks.next();
      if (mark == text_.size()) return false;
      if (text[mark] != '"') {
        broke_lines |= text[mark] != layout_.dialect.delimiter;
        continue;
      }
      end = marks.next();
      if (end != mark + 1) return false;
      if (text[end] != '"') break;
      escaped = true;
    }
    field = {text + start + 1, end - start - 2};
    if (escaped) field = unescape(field);
    return true;
  }

  std::string_view unescape(std::string_view field) {
    char* const start = chunk_.arena.allocate(field.size());
    return {start, undouble_quotes(field, start)};
  }

  void take_by_grammar() {
    while (text_.substr(at_).starts_with(byte_order_mark))
      at_ += byte_order_mark.size();  // files were joined
    read_csv_record(text_.substr(at_), layout_.dialect, record_);
    if (record_.raw.size() > record_bytes_max) throw record_too_long(line_);
    at_ += record_.size;
    const std::int64_t line =
        std::exchange(line_, line_ + 1 + static_cast<std::int64_t>(simd::count_line_ends(record_.raw)));
    if (record_.blank) return;

    const std::size_t row = chunk_.rows();
    invariant(row < chunk_.rows_max, "a chunk has no more records than lines");
    chunk_.origins.push_back({line, record_.raw});
    // Even a malformed record gets its cells, as its key shields a stored row from deletion.
    const bool repeats_header = is_a_header(line);
    record_.fields.resize(targets_.size());
    for (std::size_t index = 0; index < targets_.size(); ++index) {
      const CsvField& field = record_.fields[index];
      targets_[index][row] = cell(field.escaped ? unescape(field.text) : field.text);
    }
    if (auto fault = repeats_header ? "the row repeats the header" : record_fault()) {
      const bool unfinished = !repeats_header && (record_.bad_quote || record_.field_count < targets_.size());
      if (chunk_.last && unfinished && record_.size == record_.raw.size()) chunk_.cut_short = *fault;
      chunk_.malformed.push_back({static_cast<std::uint32_t>(row), std::move(*fault)});
    }
  }

  // Throws if it has the columns in another order, as the rows below it would be misread.
  [[nodiscard]] bool is_a_header(std::int64_t line) const {
    const std::vector<std::string>& names = layout_.names;
    if (names.size() < 2 || record_.fields.size() < names.size()) return false;
    const auto is_in_place = [](const CsvField& field, const std::string& name) {
      return equal_ignoring_case(trim(field.unescaped()), trim(name));
    };
    const auto fields = std::span(record_.fields).first(names.size());
    if (!std::ranges::all_of(fields, [&](const CsvField& field) {
          return field.text.empty() || field.escaped || layout_.may_be_a_name(field.text);
        }))
      return false;
    if (std::ranges::equal(fields, names, is_in_place)) return true;
    const auto is_among = [&](const std::string& name) {
      return std::ranges::any_of(fields, [&](const CsvField& field) { return is_in_place(field, name); });
    };
    const auto is_a_name = [&](const CsvField& field) {
      return std::ranges::any_of(names, std::bind_front(is_in_place, std::cref(field)));
    };
    if (std::ranges::all_of(names, is_among) && std::ranges::all_of(fields, is_a_name))
      throw Error(ErrorKind::input, "another header follows, with the columns in another order",
                  {.line = line}, "send the files that were joined one by one");
    return false;
  }

  [[nodiscard]] std::optional<std::string> record_fault() const {
    if (record_.bad_quote)
      return R"(a quoted field is not closed properly; a quote inside it is written "", or if the sender quotes no field, set the source's quote to none)";
    if (record_.field_count != targets_.size())
      return fmt::format(
          "the row has {}, but the header has {}{}",
          counted(static_cast<std::int64_t>(record_.field_count), "field"), targets_.size(),
          record_.field_count > targets_.size() ? "; put a value that holds the delimiter in quotes" : "");
    if (!std::ranges::all_of(std::views::drop(record_.fields, std::ssize(layout_.names)),
                             &std::string_view::empty, &CsvField::text))
      return "the row has a value beyond the header's last name; put a value that holds the delimiter in "
             "quotes";
    return std::nullopt;
  }

  Chunk& chunk_;
  const CsvLayout& layout_;
  std::string_view text_;
  std::size_t at_ = 0;
  std::int64_t line_;
  std::vector<Value*> targets_;  // one for each field
  std::vector<Value> unwanted_;
  const Value* telling_ = nullptr;  // the first column with a name
  std::string ending_ = std::string(layout_.columns.size() - layout_.names.size(), layout_.dialect.delimiter);
  CsvRecord record_;
};

}  // namespace

void CsvLayout::set_names(std::vector<std::string> header) {
  names = std::move(header);
  for (const std::string& name : names)
    if (!name.empty())
      for (const int first : {std::tolower(static_cast<unsigned char>(name[0])),
                              std::toupper(static_cast<unsigned char>(name[0]))})
        name_sizes[static_cast<std::size_t>(first)] |= std::uint64_t{1} << (name.size() % 64);
}

void scan_csv(Chunk& chunk, const CsvLayout& layout) {
  Scanner scanner(chunk, layout);
  scanner.scan_by_marks();
  scanner.finish();
}

void scan_csv_plainly(Chunk& chunk, const CsvLayout& layout) {
  Scanner scanner(chunk, layout);
  scanner.scan_by_grammar();
  scanner.finish();
}

}  // namespace elek

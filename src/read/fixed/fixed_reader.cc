#include "read/formats.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "base/text.h"
#include "base/unicode.h"
#include "read/fixed/fixed_layout.h"
#include "read/fixed/fixed_line.h"
#include "read/header.h"
#include "read/other_content.h"

namespace elek {
namespace {

class FixedReader final : public Reader {
 public:
  explicit FixedReader(const ReadRequest& request)
      : positions_(request.options.positions),
        columns_(request.columns),
        cutter_(open_stream(request.file, request.options.encoding, request.resources),
                request.resources.chunk_bytes, request.columns.size()),
        layout_(positions_, columns_, outline_) {
    const std::string_view text = cutter_.peek(mebibyte).substr(0, mebibyte);
    std::vector<TopRow> top;
    std::vector<std::string_view> lines;
    std::int64_t number = 1;
    for (std::string_view rest = text; !rest.empty() && top.size() < header_candidates_max; ++number) {
      const std::string_view line = take_line(rest);
      if (line.find_first_not_of(fixed_blanks) == std::string_view::npos) continue;
      top.push_back({number, layout_.cells_of(line)});
      lines.push_back(line);
    }
    if (top.empty() && text.size() < mebibyte) throw empty_file();
    refuse_other_files(text, request);

    const std::size_t start = count_header_rows(top, lines, request.options.header);
    const auto rows = std::span(lines).subspan(start);
    layout_.learn(start != 0 ? lines[start - 1] : "", rows);
    outline_.header = layout_.text();
    for (const std::string_view row : rows)
      for (std::string& gap : layout_.filled_gaps(row))
        if (!std::ranges::contains(outline_.unknown, gap)) outline_.unknown.push_back(std::move(gap));
    if (start == 0) return;
    require_order(top[start - 1]);
    if (start > 1) outline_.note = "skipped what stands above the header, from " + in_quotes(trim(lines[0]));
    if (start > 1 && !request.options.header)
      look_above_header(std::span(top).first(start - 1), top[start - 1], std::span(top).subspan(start),
                        outline_);
    cutter_.skip(
        cut_after_line(text, static_cast<std::size_t>(lines[start - 1].end() - text.begin()), true).at);
  }

  bool cut(Chunk& chunk) override { return cutter_.cut(chunk, cut_after_line, fixed_blanks); }
  void scan(Chunk& chunk, std::size_t /*worker*/) override { layout_.scan(chunk); }
  [[nodiscard]] Outline outline() const override { return outline_; }

 private:
  // A line may well have commas, so only a header that they split makes it CSV.
  void refuse_other_files(std::string_view text, const ReadRequest& request) const {
    const std::string_view first = text.substr(0, text.find_first_of("\r\n"));
    const bool is_delimited = std::ranges::any_of(
        std::string_view(",;\t"), [&](char delimiter) { return count_names(split(first, delimiter)) > 1; });
    if (is_delimited || text.substr(0, 256).contains('\0') || first.starts_with("<?xml") ||
        first.starts_with("{\"") || is_a_web_page(first))
      refuse_other_content(text, "fixed", request);
  }

  [[nodiscard]] std::size_t count_names(const auto& words) const {
    std::set<std::size_t> found;
    for (const std::string_view word : words) found.insert(field_named(word));
    return found.size() - found.count(ColumnNames::none);
  }

  // By the name of its position, or any other that its column has.
  [[nodiscard]] std::size_t field_named(std::string_view word) const {
    if (word.empty()) return ColumnNames::none;
    const std::size_t column = columns_.find(word);
    if (column == ColumnNames::none) return own_names_.find(word);
    const auto field = std::ranges::find(fields_columns_, column);
    return field != fields_columns_.end() ? static_cast<std::size_t>(field - fields_columns_.begin())
                                          : ColumnNames::none;
  }

  // With the header itself. A name may be wider than its field, so the line's words count too.
  [[nodiscard]] std::size_t count_header_rows(std::span<const TopRow> top,
                                              std::span<const std::string_view> lines,
                                              std::optional<std::int64_t> given) const {
    if (given) return *given == 0 ? 0 : choose_header(top, columns_, given) + 1;
    const auto fields =
        static_cast<std::size_t>(std::ranges::count_if(positions_, std::not_fn(&Position::is_filler)));
    for (std::size_t index = 0; index < top.size(); ++index) {
      std::vector<std::string_view> words = split(lines[index], ' ');
      std::erase(words, "");
      const std::size_t named_words = count_names(words);
      const std::size_t names =
          std::max(count_names(top[index].cells), 2 * named_words > words.size() ? named_words : 0);
      const bool has_a_number = std::ranges::any_of(top[index].cells, [&](const std::string& cell) {
        return !cell.empty() && is_digit(cell[0]) && field_named(cell) == ColumnNames::none;
      });
      if (2 * names > fields && !has_a_number) return index + 1;
    }
    return 0;
  }

  void require_order(const TopRow& header) {
    for (std::size_t field = 0; field < positions_.size(); ++field)
      if (const std::size_t named = field_named(header.cells[field]);
          named != ColumnNames::none && named != field && !positions_[named].is_filler())
        outline_.fault =
            fmt::format("its header has {} at {}-{}, where the source's positions have {}; mend those",
                        in_quotes(header.cells[field]), positions_[field].start + 1, positions_[field].end,
                        positions_[field].name);
  }

  const std::vector<Position>& positions_;
  const ColumnNames& columns_;
  TextCutter cutter_;
  Outline outline_;
  FixedLayout layout_;
  std::vector<std::size_t> fields_columns_ = layout_.columns();
  ColumnNames own_names_{std::ranges::to<std::vector>(std::views::transform(
      positions_, [](const Position& position) { return std::vector{position.name}; }))};
};

}  // namespace

std::unique_ptr<Reader> open_fixed(const ReadRequest& request) {
  if (request.options.positions.empty())
    throw Error(ErrorKind::input, "it is not known where its fields stand", {},
                "set the source's format to fixed, and its positions");
  return std::make_unique<FixedReader>(request);
}

}  // namespace elek

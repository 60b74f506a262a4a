#include "commands/drill/damage.h"

#include <deque>
#include <ranges>

#include "types/spelling/conversion.h"

namespace elek::drill {
namespace {

void copy_rows(const Chunk& from, const std::vector<std::size_t>& rows, Chunk& to) {
  to.reset(from.columns.size());
  to.text = from.text;
  to.is_of_a_sheet = from.is_of_a_sheet;
  to.is_of_xml = from.is_of_xml;
  to.may_end_in_totals = from.may_end_in_totals && rows.back() + 1 == from.rows();
  for (const auto [source, cells] : std::views::zip(from.columns, to.columns)) {
    cells.values.clear();
    cells.typed = source.typed;
    for (const std::size_t row : rows) {
      cells.values.push_back(source.values[row]);
      if (!source.forms.empty()) cells.forms.push_back(source.forms[row]);
    }
  }
  for (const Chunk::Malformed& record : from.malformed)
    if (const auto found = std::ranges::lower_bound(rows, record.row);
        found != rows.end() && *found == record.row)
      to.malformed.push_back({static_cast<std::uint32_t>(found - rows.begin()), record.message});
  to.render = [&from, rows](std::size_t row, std::string& out) {
    std::string spare;
    out += from.raw(rows[row], spare);
  };
}

class ExcerptReader final : public Reader {
 public:
  ExcerptReader(const ReadRequest& request, const Folder& folder, std::span<const Excerpt> excerpts)
      : options_(request.options), columns_(request.columns) {
    options_.stand_in = nullptr;
    for (const Excerpt& excerpt : excerpts) {
      Part& part = parts_.emplace_back(excerpt, folder.open(excerpt.file));
      part.reader = open_reader({part.file, excerpt.file, options_, columns_, request.resources});
    }
  }

  bool cut(Chunk& chunk) override {
    while (next_ < parts_.size()) {
      const auto original = std::make_shared<Chunk>();
      if (!parts_[next_].reader->cut(*original)) {
        ++next_;
        continue;
      }
      parts_[next_].reader->scan(*original, 0);
      chunk.decoded = original;
      if (excerpt(parts_[next_].excerpt, *original, chunk)) return true;
    }
    return false;
  }

  void scan(Chunk& /*chunk*/, std::size_t /*worker*/) override {}

  [[nodiscard]] Outline outline() const override {
    Outline outline = parts_[0].reader->outline();
    const Excerpt& first = parts_[0].excerpt;
    if (first.fate != Excerpt::Fate::stays) outline.present[*first.column] = false;
    if (first.fate == Excerpt::Fate::renamed) outline.unknown.push_back(columns_.name(*first.column) + "_v2");
    return outline;
  }

 private:
  struct Part {
    const Excerpt& excerpt;
    File file;
    std::unique_ptr<Reader> reader;
  };

  void close_with(const std::map<std::size_t, std::string>& row, Chunk& chunk) {
    std::string raw;
    for (std::size_t column = 0; column < chunk.columns.size(); ++column) {
      Cells& cells = chunk.columns[column];
      cells.values.push_back(row.contains(column) ? chunk.keep_text(row.at(column)) : Value{});
      if (!cells.forms.empty()) cells.forms.push_back(CellForm::plain);
      raw += (column != 0 ? "," : "") + (row.contains(column) ? row.at(column) : "");
    }
    chunk.render = [others = chunk.render, last = chunk.rows(), raw](std::size_t index, std::string& out) {
      index == last ? void(out += raw) : others(index, out);
    };
    chunk.origins.push_back({++line_});
  }

  // Returns whether any row is left.
  bool excerpt(const Excerpt& excerpt, const Chunk& original, Chunk& chunk) {
    const auto is_chosen = [&](std::size_t row) {
      return excerpt.chooses_all || std::ranges::binary_search(excerpt.chosen, original.origins[row].line);
    };
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < original.rows(); ++row)
      rows.insert(
          rows.end(),
          static_cast<std::size_t>(is_chosen(row) ? excerpt.copies_of_chosen : excerpt.copies_of_others),
          row);
    if (rows.empty()) return false;
    copy_rows(original, rows, chunk);
    for (const std::size_t row : rows)
      chunk.origins.push_back({line_ = std::max(line_ + 1, original.origins[row].line)});
    if (!excerpt.closing_row.empty() && chunk.may_end_in_totals) close_with(excerpt.closing_row, chunk);
    if (!excerpt.column) return true;

    Cells& cells = chunk.columns[*excerpt.column];
    if (excerpt.fate != Excerpt::Fate::stays) {
      std::ranges::fill(cells.values, Value{});
      return true;
    }
    spell_cells(cells, chunk.arena);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (!is_chosen(rows[index]) || cells.values[index].is_null()) continue;
      if (excerpt.cell) {
        const std::string text = excerpt.cell(original.origins[rows[index]].line);
        cells.values[index] = text.empty() ? Value{} : Value::text(chunk.arena.keep(text));
      }
      cells.forms[index] = excerpt.form;
    }
    return true;
  }

  ReadOptions options_;
  const ColumnNames& columns_;
  std::deque<Part> parts_;
  std::size_t next_ = 0;
  std::int64_t line_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_excerpts(const ReadRequest& request, const Folder& folder,
                                      std::span<const Excerpt> excerpts) {
  return std::make_unique<ExcerptReader>(request, folder, excerpts);
}

}  // namespace elek::drill

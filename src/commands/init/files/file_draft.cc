#include "commands/init/files/file_draft.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <ranges>

#include "base/text.h"
#include "base/unicode.h"
#include "commands/init/draft/column_types.h"
#include "commands/init/draft/seen_values.h"
#include "commands/init/draft/trial.h"
#include "commands/init/files/partition_columns.h"
#include "commands/init/files/pattern.h"
#include "commands/init/files/sorting.h"
#include "commands/init/files/stray_rows.h"
#include "judge/closing_rows.h"

namespace elek {
namespace {

Flattener flattener_for(const Samples& samples) {
  Flattener::Plan plan{.labels = labels_of(samples.columns), .unnest = samples.unnest};
  for (std::size_t column = 0; column < samples.columns.size(); ++column)
    if (!samples.columns[column].path.empty())
      plan.aliases.emplace_back(column, samples.columns[column].path);
  return Flattener(plan);
}

// 00012.50 would pass for a code, as 00012 does.
void drop_zero_padding(Chunk& chunk) {
  static const RE2 padded(R"(0+(\d+[.,]\d+))");
  for (Cells& cells : chunk.columns)
    for (Value& value : cells.values)
      if (std::string_view number; !value.is_null() && RE2::FullMatch(value.text(), padded, &number))
        value = Value::text(number);
}

class FileDrafter {
 public:
  // With `suspects_sums`, a last row that adds up has no say in the types.
  FileDrafter(const Samples& samples, const Setting& given, const SpellingOptions& spelling, bool is_tight,
              bool suspects_sums, Session& session)
      : draft{.samples = samples}, spelling_(spelling), suspects_sums_(suspects_sums), session_(session) {
    for (const SampleColumn& column : samples.columns)
      draft.properties.push_back({{column.name}, column.originals});
    take_settings(given, is_tight);
    const std::vector<ColumnProfile> profiles = profile_samples();
    draft_types(draft,
                std::ranges::to<std::vector>(
                    std::views::transform(profiles, [](const auto& profile) { return &profile; })),
                spelling);
    leave_out_unreadable(profiles);
    draft.classify();
    add_partition_columns(draft);
    try_types();
    draft.classify();
    guard_against_codes(profiles);
    explain_files(given);
    explain_columns();
  }

  // Whether rows were left out as sums which the row judge takes for data.
  [[nodiscard]] bool has_suspected_in_vain() const { return suspected_sums_ > found_sums_; }

  Draft draft;

 private:
  struct Outcome {
    SeenValues seen;
    ReasonTally reasons;
    std::vector<Judgement> files;

    [[nodiscard]] std::int64_t rejects_of(const std::string& column) const {
      std::int64_t rows = 0;
      for (const ReasonCount& reason : reasons.sorted())
        rows += reason.example.column == column ? reason.rows : 0;
      return rows;
    }
  };

  void take_settings(const Setting& given, bool is_tight) {
    for (const Setting& entry : given.entries())
      if (entry.name() != "null_values" && entry.name() != "positions" &&
          !std::ranges::contains(split(Location::keys, ' '), entry.name()))
        draft.source[entry.name()] = entry.texts();
    draft.null_values = {spelling_.null_values.everywhere, spelling_.null_values.if_typed};
    for (const auto& [name, texts] : spelling_.null_values.by_column)
      if (const auto column = draft.find(name))
        draft.null_values.by_column[draft.names_of({*column})] = texts;
    if (!is_tight)
      for (const std::string_view marker :
           std::span(ColumnProfile::null_markers).first(ColumnProfile::sure_markers))
        draft.null_values.if_typed.emplace_back(marker);
    const ReadOptions& found = draft.samples.options;
    if (given.find("root") == nullptr && !found.root.empty()) draft.source["root"] = {found.root};
    if (!draft.samples.sheets_left_out.empty()) {
      draft.source["sheet"] = {found.sheet};
      draft.doubts.push_back(fmt::format("only the sheet {} is loaded, and not {}; --sheet names another",
                                         in_quotes(found.sheet),
                                         fmt::join(draft.samples.sheets_left_out, ", ")));
    }
    if (given.find("quote") == nullptr && !found.has_quotes) draft.source["quote"] = {"none"};
  }

  std::vector<bool> rows_that_are_no_data(Chunk& chunk, const TableContract& numeric,
                                          StrayRows& strays) const {
    std::vector<bool> skipped(chunk.rows());
    for (const Chunk::Malformed& record : chunk.malformed) skipped[record.row] = true;
    for (const ClosingRow closing : find_closing_rows(chunk, numeric))
      skipped[closing.row] = skipped[closing.row] || !spelling_.load_totals;
    const bool may_end_in_a_sum = chunk.may_end_in_totals && suspects_sums_ && !spelling_.load_totals;
    for (std::size_t row = 0; row < chunk.rows(); ++row)
      skipped[row] =
          skipped[row] || strays.sets_aside(chunk, row, may_end_in_a_sum && row + 1 == chunk.rows());
    return skipped;
  }

  std::vector<ColumnProfile> profile_samples() {
    const Samples& samples = draft.samples;
    TableContract numeric;  // by which a row of totals is known, before any type is
    std::vector<ColumnProfile> profiles;
    for (const Draft::Property& property : draft.properties) {
      numeric.fields.push_back({.column = {property.column.name, {Kind::real}}});
      profiles.emplace_back(spelling_, draft.null_values.in(property.column));
    }
    const Flattener flattener = flattener_for(samples);
    for (const std::string& file : samples.files) {
      StrayRows strays;
      scan_sample(*samples.named, file, flattener.names(), samples.options, session_.resources,
                  [&](Chunk& chunk) {
                    Flattener::Findings unused;
                    flattener.flatten(chunk, unused);
                    if (!samples.options.positions.empty()) drop_zero_padding(chunk);
                    const std::vector<bool> skipped = rows_that_are_no_data(chunk, numeric, strays);
                    for (std::size_t column = 0; column < profiles.size(); ++column)
                      for (std::size_t row = 0; row < chunk.rows(); ++row)
                        if (!skipped[row]) profiles[column].add(chunk.columns[column], row);
                    if (chunk.is_of_a_sheet && std::ranges::any_of(profiles, &ColumnProfile::garbled))
                      throw Error(ErrorKind::usage, "it is not UTF-8 text", {file},
                                  "give --encoding, such as windows-1252");
                  });
      const StrayRows::Found found = strays.settle(profiles);
      suspected_sums_ += found.has_a_sum ? 1 : 0;
      if (found.line_of_units == 0) continue;
      draft.doubts.push_back(
          fmt::format("{}:{} seems to be units, or a second header; the types are those of the other rows",
                      printable(file), found.line_of_units));
      for (Draft::Property& property : draft.properties) ++property.strays;
    }
    return profiles;
  }

  void leave_out_unreadable(const std::vector<ColumnProfile>& profiles) {
    for (std::size_t index = profiles.size(); index-- > 0 && draft.properties.size() > 1;) {
      const std::string cell = profiles[index].only_unreadable();
      if (cell.empty() && !profiles[index].garbled()) continue;
      const std::string& name = draft.properties[index].column.name;
      draft.doubts.push_back(fmt::format(
          "{} is left out, as it has {}", name,
          cell.empty()            ? "bytes that are no text"
          : cell.starts_with('=') ? "only formulas that were never computed; open the workbook and save it"
                                  : "nothing but " + in_quotes(cell)));
      draft.null_values.by_column.erase(name);
      draft.properties.erase(draft.properties.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }

  [[nodiscard]] Outcome judge_samples(const Draft& tried) const {
    Outcome outcome{{tried, session_.resources}};
    const Input input = input_of(tried);
    for (const std::string& file : tried.samples.files) {
      outcome.reasons.add(
          outcome.files.emplace_back(judge_sample(tried, input, file, outcome.seen, session_)).reasons);
      outcome.seen.keep();
    }
    return outcome;
  }

  // The row judge may read a column more strictly than the profile did. Text is taken if it is then accepted.
  void try_types() {
    Outcome outcome = judge_samples(draft);
    for (const ReasonCount& reason : outcome.reasons.sorted()) {
      const auto column = reason.example.column.empty() ? std::nullopt : draft.find(reason.example.column);
      if (!column) continue;
      const Draft::Property& property = draft.properties[*column];
      const std::int64_t rejects = outcome.rejects_of(property.column.name);
      if (property.column.type.storage() == Storage::text || rejects <= property.strays) continue;
      Draft loose = draft;
      loose.keep_as_text(loose.properties[*column], reason.example.message);
      if (Outcome better = judge_samples(loose); better.rejects_of(property.column.name) < rejects) {
        draft = std::move(loose);
        outcome = std::move(better);
      }
    }
    outcome.seen.note_in(draft);
    for (const auto [file, judgement] : std::views::zip(draft.samples.files, outcome.files))
      make_room_for_rejects(file, judgement);
    for (const Judgement& judgement : outcome.files)
      for (const std::string& path : judgement.outline.beside_root)
        if (!std::ranges::contains(beside_root_, printable(path))) beside_root_.push_back(printable(path));
  }

  // The breaker must not hold a sample for rows that are known to be bad.
  void make_room_for_rejects(const std::string& file, const Judgement& judgement) {
    for (const Surprise& surprise : judgement.outline.surprises)
      if (surprise.sign == Sign::other_sheet)
        throw Error(ErrorKind::usage, "more than one of its sheets has the table's columns", {file},
                    "take all with --sheet '*'; or name one with --sheet, and give each other one a table "
                    "with --add --sheet");
    const std::vector<ReasonCount> reasons = judgement.reasons.sorted();
    std::int64_t bad = judgement.quarantined;
    for (const ReasonCount& reason : reasons) {
      if (reason.example.rule != "totals") continue;
      found_sums_ += reason.rows;
      bad -= reason.rows;
    }
    const std::int64_t rows = judgement.received;
    rows_ += rows;
    if (2 * bad > rows && (bad >= 5 || bad == rows))
      throw Error(ErrorKind::usage,
                  fmt::format("{} of its {} cannot be read", grouped(bad), counted(rows, "row")),
                  {file, reasons[0].line}, reasons[0].example.message);
    if (rows >= 10 && 10 * bad > rows)
      draft.rejected_percent_max =
          std::max(draft.rejected_percent_max, 10 * (static_cast<int>(10 * bad / rows) + 1));
  }

  // Only tomorrow's 01067 may show that a column of numbers has codes.
  void guard_against_codes(const std::vector<ColumnProfile>& profiles) {
    const auto has = [&](const auto& test) { return std::ranges::any_of(draft.properties, test); };
    const bool is_all_typed = std::ranges::none_of(profiles, [](const ColumnProfile& profile) {
      return !profile.own_type() &&
             profile.kind(DecimalMark::undeclared, DateOrder::undeclared) != Kind::text;
    });
    const bool pads_with_zeros = !draft.samples.options.positions.empty();
    if (!is_all_typed && !pads_with_zeros &&
        has([](const Draft::Property& each) { return each.column.type.is_numeric(); }))
      draft.source.try_emplace("leading_zeros", 1, "quarantine");
    if (rows_ == 0) draft.doubts.emplace_back("the samples have no rows, so its types are a guess");
    if (has([](const Draft::Property& each) { return each.column.type.storage() != Storage::text; })) return;
    draft.null_values.if_typed.clear();
  }

  void explain_files(const Setting& given) {
    const Samples& samples = draft.samples;
    if (samples.dated())
      draft.decisions.emplace_back("files: " + samples.pattern,
                                   "the names have dates, so files load in that order");
    if (!samples.dated() && samples.files.size() > 1 && std::ranges::all_of(samples.names, seems_dated))
      draft.doubts.emplace_back(
          "the files' names seem to have dates, but do not prove their format, so they load in the order of "
          "their names; "
          "if that is wrong, put a format such as {date:MM-dd-yyyy} into the pattern");
    if (!samples.others.empty())
      draft.doubts.push_back(fmt::format(
          "{} also takes {}, such as {}", printable(samples.pattern),
          counted(std::ssize(samples.others), "file that is no sample", "files that are no samples"),
          printable(samples.others[0])));
    if (!samples.are_a_series && samples.pattern.substr(samples.pattern.rfind('/') + 1).starts_with('*'))
      draft.doubts.push_back(
          fmt::format("{} and the other samples are one table, as they have the same columns; if they are "
                      "not, draft one, and the others with --add",
                      printable(samples.files[0])));
    if (given.find("root") == nullptr && !samples.options.root.empty())
      draft.decisions.emplace_back(
          "root: " + samples.options.root,
          samples.options.root.ends_with('*')
              ? "its members are alike, so each is a row, with its name in key"
              : "it is the document's likeliest list of rows; nothing around it is loaded");
    if (!beside_root_.empty())
      draft.doubts.push_back(
          fmt::format("only {} is loaded, and not {}; init --add --root PATH makes a table of a list there",
                      printable(samples.options.root), fmt::join(beside_root_, ", ")));
    if (given.find("quote") == nullptr && !samples.options.has_quotes)
      draft.decisions.emplace_back("quote: none", "the rows can be told apart only if quotes are text");
    if (draft.rejected_percent_max != 0)
      draft.decisions.emplace_back(fmt::format("max_rejected: {}%", draft.rejected_percent_max),
                                   "a sample has too many bad rows for the usual 10%");
    if (samples.lose_columns)
      draft.decisions.emplace_back("allow: missing_column",
                                   "a sample lacks a column that an earlier one has");
    if (samples.delimiter != 0 && given.find("delimiter") == nullptr && samples.columns.size() == 1 &&
        std::ranges::any_of(samples.columns[0].originals,
                            [](const std::string& name) { return std::ranges::count(name, ' ') > 1; }))
      draft.doubts.emplace_back(
          "each line is taken for one value; if it has several, give --delimiter, or --positions for fixed "
          "width");
  }

  void explain_columns() {
    const Samples& samples = draft.samples;
    for (const Draft::Property& property : draft.properties) {
      const std::string& name = property.column.name;
      if (!property.remark.empty()) draft.doubts.push_back(fmt::format("{} is {}", name, property.remark));
      if (property.nesting == Nesting::array && samples.unnest.empty())
        draft.doubts.push_back(
            fmt::format("{} is a list, kept as JSON; --unnest {} makes a row of each element", name,
                        property.originals.empty() ? name : shell_word(printable(property.originals[0]))));
      if (property.originals.empty()) continue;
      if (property.originals[0].starts_with("(no name")) {
        draft.doubts.push_back(fmt::format("a column has no name, and is kept as {}", name));
      } else {
        const bool is_nested =
            std::ranges::contains(samples.columns, property.originals[0], &SampleColumn::path);
        draft.decisions.emplace_back(
            "columns: " + name,
            (is_nested ? "the nested value at " : "a plain name for ") + in_quotes(property.originals[0]));
      }
    }
  }

  const SpellingOptions& spelling_;
  bool suspects_sums_;
  Session& session_;
  std::int64_t rows_ = 0;
  std::int64_t suspected_sums_ = 0;
  std::int64_t found_sums_ = 0;
  std::vector<std::string> beside_root_;
};

}  // namespace

Draft draft_from_files(const Samples& samples, const Setting& given, const SpellingOptions& spelling,
                       bool is_tight, Session& session) {
  FileDrafter drafter(samples, given, spelling, is_tight, true, session);
  if (drafter.has_suspected_in_vain())
    return FileDrafter(samples, given, spelling, is_tight, false, session).draft;
  return std::move(drafter.draft);
}

}  // namespace elek

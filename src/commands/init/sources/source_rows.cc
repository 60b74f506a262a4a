#include "commands/init/sources/source_rows.h"

#include <fmt/format.h>

#include <ranges>

#include "base/hash.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "commands/init/draft/column_types.h"
#include "commands/init/draft/seen_values.h"
#include "read/extract/cell_speller.h"
#include "read/record_decoder.h"

namespace elek {
namespace {

// Of a source whose catalogue says what its values are.
constexpr std::int64_t rows_tried = 100'000;
constexpr std::size_t keys_tried = 1'000'000;

class RowTrial {
 public:
  RowTrial(Draft& draft, database::Client& client, std::span<const database::SourceColumn> columns,
           bool is_key_given, Session& session)
      : draft_(draft),
        client_(client),
        spellings_(database::spellings_of(columns)),
        reads_all_(client.is_loosely_typed() || draft.is_tight),
        is_key_given_(is_key_given),
        session_(session) {
    for (std::size_t index = 0; index < columns.size(); ++index)
      if (columns[index].is_untyped) untyped_.push_back(index);
  }

  void run() {
    draft_.classify();
    judge();
    if (loosen()) judge();
    if (repeats_a_key_ && !is_key_given_) {
      draft_.doubts.push_back(
          fmt::format("two of its rows have one {} as elek reads it, so it is drafted without a key",
                      draft_.names_of(draft_.key)));
      draft_.key.clear();
    }
    if (repeats_a_key_ && is_key_given_)
      throw Error(
          ErrorKind::usage,
          fmt::format("two rows of {} have one {}", draft_.samples.table, draft_.names_of(draft_.key)),
          {"--key"}, "name columns that tell all rows apart, or none");
    for (const ReasonCount& reason : reasons_.sorted())
      draft_.doubts.push_back(fmt::format("{} will go to quarantine, as {}: {}", counted(reason.rows, "row"),
                                          reason.example.column, reason.example.message));
    // A table's first rows say little of what the others lack.
    if (reads_all_ || rows_ < rows_tried) seen_->note_in(draft_);
    draft_.classify();
  }

 private:
  [[nodiscard]] TableContract contract() const {
    TableContract table{.key = draft_.key};
    for (const auto [index, property] : std::views::enumerate(draft_.properties))
      table.fields.push_back({.column = property.column,
                              .required = property.required || std::ranges::contains(draft_.key, index),
                              .nesting = property.nesting});
    return table;
  }

  // The chunks' cells are as the row judge would get them for this contract.
  void read(const TableContract& table, const std::function<void(Chunk&)>& visit) {
    Flattener::Plan plan;
    for (const Extract::Column& column : spellings_) plan.labels.push_back({column.name});
    const CellSpeller speller(spellings_, Flattener(plan), table.columns());
    Chunk chunk;
    std::size_t bytes = 0;
    const auto flush = [&] {
      visit(chunk);
      chunk = {};
      chunk.reset(spellings_.size());
      bytes = 0;
      stop_if_interrupted();
    };
    chunk.reset(spellings_.size());
    rows_ = 0;
    std::vector<std::string_view> texts;
    const auto on_row = [&](std::string_view line) {
      CellLine::split(chunk.arena.keep(line), texts);
      for (std::size_t index = 0; index < spellings_.size(); ++index) {
        const auto [value, form] = speller.spell(index, texts[index], chunk.arena);
        chunk.columns[index].values.push_back(value);
        chunk.columns[index].forms.push_back(form);
      }
      chunk.origins.push_back({++rows_, {}});
      bytes += line.size() + 1;
      if (bytes > 64 * kibibyte) flush();
    };
    reads_all_ ? client_.read("", on_row) : client_.read_first(rows_tried, on_row);
    flush();
  }

  void judge() {
    const TableContract table = contract();
    const SpellingOptions options{.null_values = draft_.null_values};
    const RowJudge judge(table, options);
    seen_.emplace(draft_, session_.resources);
    reasons_ = {};
    Verdict verdict;
    std::vector<std::uint64_t> keys;
    read(table, [&](Chunk& chunk) {
      judge.judge(chunk, verdict);
      reasons_.add(tally(verdict, chunk, draft_.samples.pattern));
      seen_->work(chunk, verdict, 0, 0);
      seen_->consume(0);
      for (std::size_t row = 0; row < chunk.rows() && keys.size() < keys_tried && !draft_.key.empty();
           ++row) {
        if (verdict.rejected(row)) continue;
        std::uint64_t& hash = keys.emplace_back();
        for (const std::size_t column : draft_.key)
          hash = (31 * hash) +
                 hash_of(to_text(chunk.columns[column].values[row], table.fields[column].column.type));
      }
    });
    std::ranges::sort(keys);
    repeats_a_key_ = std::ranges::adjacent_find(keys) != keys.end();
  }

  // Returns whether the draft has changed.
  bool loosen() {
    const SpellingOptions plain{.decimal_mark = DecimalMark::point};
    std::map<std::size_t, ColumnProfile> profiles;
    for (const std::size_t index : untyped_) profiles.try_emplace(index, plain, std::vector<std::string>());
    bool has_changed = false;
    for (const ReasonCount& reason : reasons_.sorted()) {
      const std::size_t index = draft_.find(reason.example.column).value_or(0);
      Draft::Property& property = draft_.properties[index];
      // A rare "infinity" is no reason to keep all other dates as text.
      const bool is_rare =
          !client_.is_loosely_typed() && !property.column.type.is_numeric() && 100 * reason.rows < rows_;
      if (reason.example.rule == "encoding" || is_rare) continue;
      has_changed = true;
      if (reason.example.rule == "required") {
        property.required = false;
        continue;
      }
      draft_.doubts.push_back(
          fmt::format("{} is not drafted as {}, since {}", property.column.name, property.column.type.name(),
                      reason.example.message.substr(0, reason.example.message.find("; "))));
      profiles.try_emplace(index, plain, std::vector<std::string>());
    }
    if (!profiles.empty()) retype(profiles, plain);
    return has_changed || !profiles.empty();
  }

  void retype(std::map<std::size_t, ColumnProfile>& profiles, const SpellingOptions& options) {
    read(contract(), [&](const Chunk& chunk) {
      for (auto& [index, profile] : profiles)
        for (std::size_t row = 0; row < chunk.rows(); ++row) profile.add(chunk.columns[index], row);
    });
    std::vector<const ColumnProfile*> by_column(draft_.properties.size());
    for (const auto& [index, profile] : profiles) {
      by_column[index] = &profile;
      draft_.properties[index].remark.clear();
      draft_.properties[index].required &= profile.markers().empty();
    }
    const std::vector<Draft::Property> declared = draft_.properties;
    draft_types(draft_, by_column, options);
    for (const auto& [index, profile] : profiles) {
      Draft::Property& property = draft_.properties[index];
      const ColumnProfile::Numbers& numbers = profile.numbers(DecimalMark::point);
      if (declared[index].column.type.is_temporal() && property.column.type.is_numeric())
        property.remark = "numbers such as Unix times, whose unit the source does not say";
      // A server's decimals are exact, however few their digits.
      if (!client_.is_loosely_typed() && property.column.type.kind == Kind::real && numbers.decimals &&
          numbers.digits + numbers.scale <= decimal_digits_max)
        property.column.type = {Kind::decimal, decimal_digits_max,
                                std::min(numbers.scale + 4, decimal_digits_max - numbers.digits)};
    }
  }

  Draft& draft_;
  database::Client& client_;
  std::vector<Extract::Column> spellings_;
  bool reads_all_;
  bool is_key_given_;
  std::vector<std::size_t> untyped_;
  Session& session_;
  std::int64_t rows_ = 0;
  bool repeats_a_key_ = false;
  ReasonTally reasons_;
  std::optional<SeenValues> seen_;
};

}  // namespace

void try_source_rows(Draft& draft, database::Client& client, std::span<const database::SourceColumn> columns,
                     bool is_key_given, Session& session) {
  RowTrial(draft, client, columns, is_key_given, session).run();
}

}  // namespace elek

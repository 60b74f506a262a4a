#include "commands/plan/source_changes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/text.h"
#include "batch/loading/known_senders.h"
#include "batch/profile/profile.h"
#include "commands/copy/source_tables.h"
#include "commands/init/draft/column_types.h"
#include "commands/init/draft/meanings.h"
#include "commands/init/draft/names.h"
#include "judge/cell_parser.h"
#include "ledger/format.h"
#include "ledger/positions/extracts.h"
#include "read/record_decoder.h"
#include "types/row_converter.h"

namespace elek {
namespace {

bool could_be(const SourceOutline::Unknown& column, const Field& field, const SpellingOptions& spelling) {
  if (const Type type = field.column.type; column.type)
    return column.type->kind == type.kind || (column.type->is_numeric() && type.is_numeric());
  const CellParser parser(field, spelling, false);
  MarksSeen marks;
  Arena arena;
  const auto misfits = std::ranges::count_if(column.values, [&](const std::string& value) {
    return !parser.parse(value, CellForm::plain, marks, arena);
  });
  return misfits * 10 <= std::ssize(column.values);
}

Type type_of(const SourceOutline::Unknown& column, const SpellingOptions& spelling) {
  if (column.type) return *column.type;
  Chunk chunk;
  chunk.reset(1);
  ColumnProfile profile(spelling, {});
  for (const std::string& value : column.values) {
    append_row(chunk, 1, {RecordCell{value}});
    profile.add(chunk.columns[0], chunk.rows() - 1);
  }
  Draft draft;
  draft.name_properties({column.name});
  draft_types(draft, std::array{&std::as_const(profile)}, spelling);
  // A type that takes a further setting would have the next run reject its values.
  const Column& drafted = draft.properties[0].column;
  return could_be(column, {.column = drafted}, spelling) ? drafted.type : Type{};
}

class SenderForecast {
 public:
  SenderForecast(const TableSettings& sender, SourceOutline outline, const Profile& profile,
                 Forecast& forecast)
      : sender_(sender), outline_(std::move(outline)), profile_(profile), forecast_(forecast) {}

  std::vector<ContractEdit> run() {
    for (const std::size_t column : outline_.absent) look_at_absent(sender_.input.sent.fields[column]);
    for (const SourceOutline::Unknown& column : outline_.unknown) look_at_unknown(column);
    return std::move(edits_);
  }

 private:
  // By a like name, or as the only one that has come for the only one that has gone.
  std::optional<std::string> take_heir(const Field& field) {
    std::vector<std::string_view> names;
    for (const SourceOutline::Unknown& column : outline_.unknown)
      if (could_be(column, field, sender_.input.spelling) &&
          !looks_like_a_secret({{column.name}, field.column.type}))
        names.emplace_back(column.name);
    std::optional<std::string_view> heir = nearest(field.labels[0], names);
    for (const std::string_view name : names)
      if (const std::string old = '_' + plain_name(field.labels[0]) + '_', now = '_' + plain_name(name) + '_';
          !heir && (now.contains(old) || old.contains(now)))
        heir = name;
    if (!heir && outline_.absent.size() == 1 && outline_.unknown.size() == 1 && !names.empty())
      heir = names[0];
    if (!heir) return std::nullopt;
    std::string name(*heir);
    std::erase_if(outline_.unknown,
                  [&](const SourceOutline::Unknown& column) { return column.name == name; });
    return name;
  }

  void look_at_absent(const Field& field) {
    const auto usual = profile_.columns.find(to_lower(field.column.name));
    const bool was_filled = !outline_.is_loaded && usual != profile_.columns.end() &&
                            usual->second.filled != 0 &&
                            !profile_.accepts(Sign::missing_column, to_lower(field.column.name)) &&
                            !sender_.breaker.allows(Sign::missing_column);
    const bool holds = field.required || was_filled;
    if (!holds && !sender_.sender.empty()) return;  // it may be another sender's
    const std::optional<std::string> heir = holds ? take_heir(field) : std::nullopt;
    forecast_.add(holds ? Action::hold : Action::nothing,
                  fmt::format("{} lacks the column {}{}{}", outline_.shown, field.column.name,
                              field.required ? ", which is required"
                              : was_filled   ? ", which earlier rows filled"
                                             : "",
                              heir ? fmt::format("; it may now be called {}",
                                                 shown_name(*heir, sender_.input.masking.secrecy()))
                                   : ""));
    if (heir) edits_.push_back({field.place.file, sender_.input.contract.name, *heir, field.labels[0]});
  }

  void look_at_unknown(const SourceOutline::Unknown& column) {
    const Type type = type_of(column, sender_.input.spelling);
    const bool is_secret = looks_like_a_secret({{column.name}, type});
    forecast_.add(sender_.input.hold_extra_columns && !outline_.is_loaded ? Action::hold : Action::nothing,
                  fmt::format("{} has the column {}, which the contract lacks{}", outline_.shown,
                              shown_name(column.name, sender_.input.masking.secrecy()),
                              is_secret ? ", and which may hold passwords or tokens" : ""));
    if (is_secret || column.name.starts_with("_elek_")) return;
    edits_.push_back({sender_.input.sent.fields[0].place.file, sender_.input.contract.name, column.name, "",
                      type, column.is_array, meaning::is_personal({plain_name(column.name), type})});
  }

  const TableSettings& sender_;
  SourceOutline outline_;
  const Profile& profile_;
  Forecast& forecast_;
  std::vector<ContractEdit> edits_;
};

// Returns whether its source is to be looked at.
bool foresee_copy(const TableSettings& table, Forecast& forecast) {
  const CopiedTable& copy = table.copy.value();
  for (const std::string& news : copy.news) forecast.add(Action::nothing, news);
  if (copy.change.empty()) return !copy.is_gone;
  forecast.add(Action::hold, copy.change);
  forecast.advice.push_back({"Once a run has held " + table.name() + ", see what answers that", "status"});
  return false;
}

}  // namespace

std::vector<ContractEdit> foresee_sources(Transaction& transaction, const TableSettings& table,
                                          Session& session, Forecast& forecast) {
  if (table.copy && !foresee_copy(table, forecast)) return {};
  const std::int64_t table_id =
      ledger::exists(transaction) ? ledger::find_table(transaction, table.subject.target).value_or(0) : 0;
  const auto known =
      table_id != 0 ? ledger::sources_of(transaction, table_id) : std::vector<ledger::SourceEntry>();
  std::vector<ContractEdit> edits;
  try {
    for (const auto [sender, source] :
         std::views::zip(senders_of(table), match_senders(transaction, table, known))) {
      const ledger::SourceId id = source != nullptr ? source->id : ledger::SourceId{};
      TableReport result;
      const Inquiry inquiry{transaction, *sender, source != nullptr ? table_id : 0,
                            id,          result,  session.report};
      std::optional<SourceOutline> outline = sender->source->inspect(inquiry, session.resources);
      if (!outline && sender->source->about().kind == BatchKind::range) sender->source->describe(inquiry);
      if (result.error) throw Error(*result.error);
      if (!outline) continue;
      const Profile profile =
          source != nullptr ? Profile::stored(transaction, id).value_or(Profile()) : Profile();
      std::ranges::move(SenderForecast(*sender, std::move(*outline), profile, forecast).run(),
                        std::back_inserter(edits));
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage && error.kind() != ErrorKind::input) throw;
    forecast.add(error.kind() == ErrorKind::input ? Action::hold : Action::stop,
                 table.input.masking(error.describe()));
  }
  // Senders may differ on a new column.
  for (ContractEdit& edit : edits)
    for (const ContractEdit& other : edits)
      if (equal_ignoring_case(other.name, edit.name) && other.type != edit.type &&
          !widens(other.type, edit.type))
        edit.type = widens(edit.type, other.type) ? other.type : Type{};
  return edits;
}

}  // namespace elek

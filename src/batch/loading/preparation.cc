#include "batch/loading/preparation.h"

#include <fmt/format.h>

#include <ranges>
#include "base/io/module.h"
#include "base/net/http.h"
#include "batch/gate/fingerprint.h"
#include "batch/gate/gate.h"
#include "batch/gate/history_table.h"
#include "batch/gate/history_writer.h"
#include "batch/loading/known_senders.h"
#include "batch/migration/protected_table.h"
#include "batch/writing/source.h"
#include "ledger/past/expiry.h"
#include "ledger/privacy/forgotten.h"
#include "ledger/privacy/kin.h"
#include "ledger/publishing/changes.h"

namespace elek {
namespace {

std::vector<std::vector<Column>> indexes_of(const LoadedTable& table) {
  std::vector<std::vector<Column>> indexes = table.settings.referred_to;
  for (const std::size_t column : table.unique_columns())
    indexes.push_back({table.settings.subject.columns[column]});
  if (std::ranges::any_of(senders_of(table.settings), [&](const TableSettings* sender) {
        return (sender->merge.replace == Replace::file && !table.layout.keyless()) ||
               (sender->merge.replace == Replace::table && sender->merge.is_shared);
      }))
    indexes.push_back({{"_elek_batch", {Kind::integer}}});
  return indexes;
}

ledger::TableRequest request_for(const LoadedTable& table) {
  const Subject& subject = table.settings.subject;
  ledger::TableRequest request{subject.name, subject.target, table.layout, table.settings.place,
                               table.settings.adopt};
  for (const std::vector<Column>& columns : indexes_of(table))
    request.indexes.push_back('(' + quote_names(columns) + ')');
  if (subject.window)
    request.indexes.push_back(fmt::format("({}) once a model or check reads it by window",
                                          quote_name(subject.columns[subject.window->column].name)));
  for (const Field& field : table.settings.input.contract.fields) request.ids.push_back(field.id);
  request.is_read_again = table.settings.copy.has_value();
  return request;
}

// Notes from where on the key log has what a history, `replace: file` or several senders need.
void settle_keeping(Transaction& transaction, LoadedTable& table, const Resources& resources) {
  const TableSettings& settings = table.settings;
  ledger::Table& entry = table.entry;
  const auto before = std::tuple(entry.history_from, entry.offers_from, entry.past_from);
  if (!settings.history && entry.history_from && !transaction.has_table(settings.subject.target + "_history"))
    entry.history_from.reset();
  if (settings.history && !entry.history_from)
    entry.history_from = ledger::read_subject(transaction, settings.subject.target).last_log_id + 1;
  if ((settings.merge.replace != Replace::file && !entry.is_shared) || table.layout.keyless()) {
    entry.offers_from.reset();
  } else if (!entry.offers_from) {
    const std::set<std::int64_t> logged = ledger::loaded_batches(transaction, entry.id);
    entry.offers_from =
        logged.empty() ? ledger::last_committed(transaction, entry.id).id + 1 : *logged.begin();
  }
  entry.past_from = table.logged().keeps_writes ? std::min(entry.past_from, now()) : latest_moment;
  if (before != std::tuple(entry.history_from, entry.offers_from, entry.past_from))
    ledger::write_keeping(transaction, entry);
  // A log with a gap is of no use.
  if (!table.logged().keeps_writes && ledger::has_writes_before(transaction, entry.id, latest_moment)) {
    Gate gate(transaction, table, resources);
    ledger::expire_writes(gate.log, latest_moment, ledger::Expiry::now);
  }
}

void note_source(LoadedTable& table) {
  if (!table.settings.source) return;
  const Source::About about = table.settings.source->about();
  table.reads_a_slot = about.reads_a_slot;
  table.reads_a_database = about.is_a_database;
}

// Each sees the table as the first does, but for its own source and settings.
void add_other_senders(LoadedTable& table, std::span<const ledger::SourceId> sources) {
  const TableSettings& settings = table.settings;
  table.may_meet_deletions =
      table.entry.is_shared && std::ranges::any_of(senders_of(settings), [](const TableSettings* sender) {
        return sender->source && sender->source->about().kind != BatchKind::file;
      });
  table.other_senders.reserve(sources.size());
  for (const auto [sender, source] : std::views::zip(settings.other_senders, sources)) {
    LoadedTable& other = table.other_senders.emplace_back(sender, table.layout, table.entry, table.limits);
    note_source(other);
    other.entry.source_id = source;
    other.input.spelling.uuids = table.input.spelling.uuids;
    other.erasures = other.known_erasures = table.erasures;
    other.forgotten = table.forgotten;
    other.may_meet_deletions = table.may_meet_deletions;
  }
}

void enter_layouts_of_senders(Transaction& transaction, LoadedTable& table) {
  std::map<std::pair<OnChange, Replace>, std::int64_t> layouts{
      {{table.settings.merge.on_change, table.settings.merge.replace}, table.entry.layout_id}};
  for (LoadedTable& other : table.other_senders) {
    const auto [layout, is_new] =
        layouts.try_emplace({other.settings.merge.on_change, other.settings.merge.replace});
    if (is_new)
      layout->second = ledger::enter_layout(transaction, table.entry.id, table.layout, other.policy());
    other.entry.layout_id = layout->second;
  }
}

void learn_of_shape(Transaction& transaction, LoadedTable& table) {
  const Subject& subject = table.settings.subject;
  const TableShape shape = transaction.describe(subject.target);
  table.limits = {shape, table.layout, transaction.dialect()};
  for (std::size_t column = 0; column < subject.columns.size(); ++column)
    if (shape.find(subject.columns[column].name)->is_uuid)
      table.input.spelling.uuids.push_back(table.input.protection.in_contract(column));
}

}  // namespace

bool verify_table(Transaction& transaction, const TableSettings& settings, StoredRows rows) {
  verify_history(transaction, settings);
  const MigrationPlan plan = plan_migration(transaction, settings, {}, rows);
  plan.require_no_obstacle(settings);
  verify_migration(transaction, settings, plan);
  if (plan.table_id != 0)
    match_senders(transaction, settings, ledger::sources_of(transaction, plan.table_id));
  if (settings.history) transaction.verify_layout(settings.history->target, layout_of_history(settings), {});
  return plan.empty() && ledger::verify_table(transaction, request_for({settings, settings.input.layout()}));
}

LoadedTable prepare_table(Transaction& transaction, const TableSettings& settings, Session& session,
                          LostColumns lost) {
  MigrationPlan plan = plan_migration(transaction, settings);
  if (lost == LostColumns::are_gone) plan.lost.clear();
  plan.require_no_obstacle(settings);
  if (!plan.empty()) {
    const bool ends_undo = migrate_table(transaction, settings, plan, false, session).ends_undo;
    session.report.warn(plan.describe(settings) +
                        (ends_undo ? "; earlier batches can no longer be undone" : ""));
  }
  if (settings.validator) module<HttpModule>();  // a missing one is no outage
  const Subject& subject = settings.subject;
  LoadedTable table{settings, settings.input.layout()};
  note_source(table);
  table.entry = ledger::prepare_table(transaction, request_for(table), session.report);
  const std::vector<ledger::SourceId> sources =
      enter_senders(transaction, settings, table.entry.id, plan.stored);
  table.entry.source_id = sources[0];
  table.entry.is_shared = table.entry.is_shared || settings.merge.is_shared;
  table.entry.layout_id = ledger::enter_layout(transaction, table.entry.id, table.layout, table.policy());
  record_protection(transaction, settings, table.entry.id);
  table.erasures = table.known_erasures = ledger::verify_current(transaction, table.entry);
  if (!settings.origin.empty()) ledger::note_origin(transaction, table.entry.id, settings.origin);
  ledger::BindingErasures binding = ledger::read_forgotten(transaction, subject.target, settings.input);
  table.forgotten = std::move(binding.values);
  table.has_doubtful_erasures = !binding.out_of_reach.empty();
  for (const std::string& former : binding.out_of_reach)
    session.report.warn(
        fmt::format("who was forgotten in {} can come back in {}, which has another secret, source or "
                    "columns; run each elek forget again",
                    former, subject.target));
  learn_of_shape(transaction, table);
  ledger::define(transaction, subject.target,
                 fmt::format("table {}.{};{}", table.entry.id, table.entry.generation,
                             subject.window ? subject.window->definition(subject.columns) : ""));
  for (const std::vector<Column>& columns : indexes_of(table))
    transaction.create_index(subject.target, columns);
  prepare_fingerprint(transaction, table);
  settle_keeping(transaction, table, session.resources);
  prepare_history(transaction, table, session);
  add_other_senders(table, std::span(sources).subspan(1));
  enter_layouts_of_senders(transaction, table);
  return table;
}

std::optional<LoadedTable> view_table(Transaction& transaction, const TableSettings& settings) {
  LoadedTable table{settings, settings.input.layout()};
  auto entry = verify_table(transaction, settings)
                   ? ledger::view_table(transaction, settings.subject.target, table.layout)
                   : std::nullopt;
  if (!entry) return std::nullopt;
  table.entry = *std::move(entry);
  table.entry.is_shared = table.entry.is_shared || settings.merge.is_shared;
  const std::vector<ledger::SourceEntry> known = ledger::sources_of(transaction, table.entry.id);
  std::vector<ledger::SourceId> sources;
  for (const ledger::SourceEntry* source : match_senders(transaction, settings, known))
    sources.push_back(source != nullptr ? source->id : ledger::SourceId{});
  table.entry.source_id = sources[0];
  note_source(table);
  table.forgotten = ledger::read_forgotten(transaction, settings.subject.target, settings.input).values;
  learn_of_shape(transaction, table);
  add_other_senders(table, std::span(sources).subspan(1));
  return table;
}

}  // namespace elek

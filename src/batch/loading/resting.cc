#include "batch/loading/resting.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/hash.h"
#include "base/version.h"
#include "batch/gate/history_writer.h"
#include "batch/gate/witness.h"
#include "batch/loading/known_senders.h"
#include "batch/writing/source.h"
#include "ledger/privacy/forgotten.h"
#include "ledger/tables/overview.h"

namespace elek {
namespace {

// All that `prepare_table` goes by, with nothing that a variable has given.
std::string outline_of(const TableSettings& table) {
  std::string text = fmt::format("{} {} {} {} {} {} {} {}", version(), table.subject.target, table.origin,
                                 table.input.contract.key, table.input.contract.unique, table.input.ignored,
                                 table.undo_for, table.history.has_value());
  if (table.input.protection) text += table.input.protection.fingerprint();
  if (const auto& window = table.subject.window) text += window->definition(table.subject.columns);
  for (const Field& field : table.input.contract.fields)
    text += fmt::format("\n{} {} {}", field.column.name, field.column.type.name(), field.id);
  for (const std::vector<Column>& columns : table.referred_to) text += quote_names(columns);
  for (const TableSettings* sender : senders_of(table)) {
    text +=
        fmt::format("\n{} {} {} {} {}", sender->sender, place_of_sender(*sender),
                    std::to_underlying(sender->merge.on_change), std::to_underlying(sender->merge.replace),
                    sender->merge.version.value_or(table.subject.columns.size()));
    if (sender->entry) text += sender->entry->outline();
  }
  return text;
}

std::vector<std::string> marks_of(Transaction& transaction, std::span<const TableSettings* const> tables) {
  std::vector<std::string> targets;
  for (const TableSettings* table : tables)
    targets.insert(targets.end(), {table->subject.target, table->subject.target + "_history"});
  const std::vector<std::string> in_store = transaction.outlines(targets);
  const std::int64_t erasures = ledger::count_erasures(transaction);
  std::vector<std::string> marks;
  for (const auto [table, pair] : std::views::zip(tables, std::views::chunk(in_store, 2)))
    marks.push_back(fmt::format(
        "{:016x}", hash_of(fmt::format("{} {} {} {}", outline_of(*table), pair[0], pair[1], erasures))));
  return marks;
}

class RestFinder {
 public:
  RestFinder(Transaction& transaction, const Pipeline& pipeline, Report& report)
      : transaction_(transaction), pipeline_(pipeline), report_(report) {}

  Resting find() {
    for (const TableSettings& table : pipeline_.tables)
      if (const auto known = overview_.find(to_lower(table.subject.target));
          table.pick != Pick::no && known != overview_.end() && !known->second.prepared_for.empty() &&
          known->second.standing.wait.empty() && !table.sequence && !table.validator)
        tables_.push_back(&table);
    if (tables_.empty() || !ledger::pending_erasures(transaction_).empty()) return {};
    look_at_senders();
    if (tables_.empty()) return {};
    keep_prepared();
    keep_whole();
    Resting resting;
    std::set<std::int64_t> ids;
    for (const TableSettings* table : tables_)
      if (!known(*table).keeps_history) ids.insert(known(*table).id);
    const auto oldest = ledger::oldest_writes(transaction_, ids);
    for (const TableSettings* table : tables_) {
      const ledger::TableOverview& entry = known(*table);
      bool rests = !is_time_to_prune(pipeline_, entry.pruned_at) &&
                   (entry.keeps_history || oldest.at(entry.id) >= now() - table->undo_for);
      for (const TableSettings* sender : senders_of(*table)) {
        if (idle_.contains(sender)) resting.senders.insert(sender);
        rests = rests && idle_.contains(sender);
      }
      if (rests) resting.tables.insert(table);
    }
    return resting;
  }

 private:
  [[nodiscard]] const ledger::TableOverview& known(const TableSettings& table) const {
    return overview_.at(to_lower(table.subject.target));
  }

  std::optional<ledger::FileStamps> glance_at(const TableSettings& sender,
                                              const ledger::SourceEntry& source) {
    const ledger::TableOverview& table = known(sender);
    if (!source.wait.empty() || std::ranges::contains(table.unfinished, source.id, &ledger::Batch::source_id))
      return std::nullopt;
    try {
      TableReport unused;
      return sender.source->glance(
          {transaction_, sender, table.id, source.id, unused, report_, senders_, table.generation});
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      return std::nullopt;  // its loader meets that again
    }
  }

  // Leaves the tables that have an idle sender.
  void look_at_senders() {
    std::map<ledger::SourceId, ledger::FileStamps> listed;
    std::map<ledger::SourceId, const TableSettings*> by_source;
    for (const TableSettings* table : tables_) {
      for (const TableSettings* sender : senders_of(*table)) {
        const ledger::SourceEntry* source = known(*table).source(sender->sender);
        auto stamps = table->pick == Pick::needed ? ledger::FileStamps()
                      : source != nullptr         ? glance_at(*sender, *source)
                                                  : std::nullopt;
        if (!stamps || source == nullptr) continue;
        listed[source->id] = std::move(*stamps);
        by_source[source->id] = sender;
      }
    }
    for (const ledger::SourceId source : ledger::sources_with_news(transaction_, listed))
      by_source.erase(source);
    for (const TableSettings* sender : std::views::values(by_source)) idle_.insert(sender);
    std::erase_if(tables_, [&](const TableSettings* table) {
      return std::ranges::none_of(senders_of(*table),
                                  [&](const TableSettings* each) { return idle_.contains(each); });
    });
  }

  void keep_prepared() {
    std::vector<const TableSettings*> prepared;
    for (const auto [table, mark] : std::views::zip(tables_, marks_of(transaction_, tables_)))
      if (mark == known(*table).prepared_for) prepared.push_back(table);
    tables_ = std::move(prepared);
  }

  void keep_whole() {
    std::map<std::string, ledger::SubjectState> states = ledger::read_subjects(transaction_);
    std::vector<std::optional<std::string>> witnesses;
    const auto add = [&](const std::string& target, const RowLayout& layout) {
      witnesses.push_back(witness_of(transaction_.dialect(), target, layout, states[to_lower(target)]));
    };
    for (const TableSettings* table : tables_) {
      add(table->subject.target, table->input.layout());
      table->history ? add(table->history->target, layout_of_history(*table))
                     : void(witnesses.emplace_back());
    }
    const std::vector<bool> found = are_there(transaction_, witnesses);
    std::vector<const TableSettings*> whole;
    for (std::size_t index = 0; index < tables_.size(); ++index)
      if (found[2 * index] && found[(2 * index) + 1]) whole.push_back(tables_[index]);
    tables_ = std::move(whole);
  }

  Transaction& transaction_;
  const Pipeline& pipeline_;
  Report& report_;
  const std::vector<const TableSettings*> senders_ = pipeline_.senders();
  const ledger::Overview overview_ = ledger::read_overview(transaction_);
  std::vector<const TableSettings*> tables_;  // that may still rest
  std::set<const TableSettings*> idle_;
};

}  // namespace

Resting find_resting(Transaction& transaction, const Pipeline& pipeline, Report& report) {
  return RestFinder(transaction, pipeline, report).find();
}

void note_prepared(Transaction& transaction, std::span<const LoadedTable> tables) {
  if (tables.empty()) return;
  std::vector<const TableSettings*> settings(tables.size());
  std::ranges::transform(tables, settings.begin(), [](const LoadedTable& table) { return &table.settings; });
  for (const auto [table, mark] : std::views::zip(tables, marks_of(transaction, settings)))
    if (!table.has_doubtful_erasures) ledger::note_prepared(transaction, table.entry, mark);
}

// It may read whole tables, so it is not worth doing for a few minutes' worth.
bool is_time_to_prune(const Pipeline& pipeline, Micros pruned_at) {
  return pipeline.retention && now() - pruned_at >= std::min(*pipeline.retention / 10, day);
}

}  // namespace elek

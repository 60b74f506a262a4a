#include "commands/fit_store.h"

#include "batch/loading/preparation.h"
#include "batch/upgrade/old_past.h"
#include "ledger/format.h"
#include "ledger/tables/copies.h"

namespace elek {
namespace {

class Fitter {
 public:
  Fitter(Store& store, const Pipeline& pipeline, const FitJob& job, Session& session)
      : store_(store), pipeline_(pipeline), job_(job), session_(session) {}

  // Not every store can undo part of a transaction, so the next try leaves out the table that has failed.
  Fitted run() {
    for (const std::vector<std::string> warnings = session_.report.warnings;;
         session_.report.warnings = warnings) {
      try {
        store_.with_enough_memory([&] { try_once(); });
        return std::move(fitted_);
      } catch (const Error& error) {
        if (at_hand_ == nullptr || !is_its_own(error) || (!job_.loads && at_hand_->pick == Pick::yes)) throw;
        fitted_.errors.emplace(at_hand_->name(), error);
        leave_out(*at_hand_);
      }
    }
  }

 private:
  static bool is_its_own(const Error& error) {
    return (error.kind() == ErrorKind::usage || error.kind() == ErrorKind::input) && !error.may_lack_memory();
  }

  void leave_out(const TableSettings& failed) {
    fitted_.unfit[failed.name()] = "cannot be loaded";
    bool has_work = false;
    for (const TableSettings& table : pipeline_.tables) {
      for (const Parent& parent : table.parents)
        if (fitted_.unfit.contains(parent.name))
          fitted_.unfit.emplace(table.name(), "waits for its parent " + parent.name);
      if (table.pick != Pick::yes) continue;
      if (!job_.loads && fitted_.unfit.contains(table.name())) throw Error(fitted_.errors.at(failed.name()));
      has_work = has_work || !fitted_.unfit.contains(table.name());
    }
    if (!has_work) throw Error(fitted_.errors.begin()->second);
  }

  void prepare_tables(Transaction& transaction) {
    fitted_.tables.clear();
    fitted_.tables.reserve(pipeline_.tables.size());
    for (const TableSettings& table : pipeline_.tables) {
      if (table.pick == Pick::no || fitted_.unfit.contains(table.name()) ||
          fitted_.resting.tables.contains(&table))
        continue;
      at_hand_ = &table;
      fitted_.tables.push_back(prepare_table(transaction, table, session_));
      at_hand_ = nullptr;
      if (!table.copy || table.copy->is_recorded) continue;
      ledger::write_copy(transaction, table.copy->database, table.copy->relation, table.copy->record);
      session_.report.warn_of(table.copy->news);
    }
  }

  void try_once() {
    at_hand_ = nullptr;
    const auto transaction = store_.write();
    ledger::prepare(*transaction, pipeline_.store);
    const bool upgrades = has_old_past(*transaction);
    if (upgrades)
      for (const TableSettings& settings : pipeline_.tables)
        convert_old_past(*transaction, settings, session_);
    if (job_.first) job_.first(*transaction);
    if (job_.may_rest) fitted_.resting = find_resting(*transaction, pipeline_, session_.report);
    prepare_tables(*transaction);
    if (TableReport unused; upgrades) {
      for (const LoadedTable& table : fitted_.tables)
        convert_old_deletions(*transaction, {store_, table, 0, session_, unused});
      drop_old_past_if_empty(*transaction);
    }
    validate_checks(*transaction, pipeline_, fitted_.unfit);
    if (!job_.last) return;
    job_.last(*transaction);
    transaction->commit();
  }

  Store& store_;
  const Pipeline& pipeline_;
  const FitJob& job_;
  Session& session_;
  Fitted fitted_;
  const TableSettings* at_hand_ = nullptr;
};

}  // namespace

Fitted fit_store(Store& store, const Pipeline& pipeline, const FitJob& job, Session& session) {
  return Fitter(store, pipeline, job, session).run();
}

}  // namespace elek

#include "commands/verify/verify.h"

#include <ranges>

#include <fmt/format.h>

#include "base/append.h"
#include "base/text.h"
#include "base/unicode.h"
#include "batch/audit/table_audit.h"
#include "batch/gate/gate.h"
#include "batch/gate/history_table.h"
#include "batch/gate/model_gate.h"
#include "commands/verify/comparison.h"
#include "ledger/totals.h"
#include "publish/model_audit.h"
#include "publish/publish.h"
#include "publish/temporary_models.h"

namespace elek {
namespace {

class Verification {
 public:
  Verification(Run& run, const VerifyJob& job) : run_(run), job_(job) {
    for (const LoadedTable& table : run.tables)
      if (table.settings.pick == Pick::yes &&
          (job.table.empty() || &table.settings == &run.pipeline.table(job.table)))
        tables_.push_back(&table);
  }

  void run() {
    found_ = audit();
    SourceComparison comparison(run_, job_.repairs);
    for (const LoadedTable* table : tables_) {
      if (job_.accepts) accept(*table, State::accepted);
      if (job_.asks_sources && comparison.compare(*table, [&] { return accept(*table, State::mended); }))
        with_sources_.insert(table->settings.subject.name);
    }
    const bool repairs =
        job_.repairs && (comparison.unexplained != 0 || has_accepted_ || has(State::differs));
    // What is made of a table is compared only once its rows are settled.
    if (repairs && has_accepted_) audit_again();
    if (repairs) repair();
    if (repairs || has_accepted_) {
      publish_anew();
      audit_again();
    }
    comparison.finish();
    conclude(comparison.unexplained);
  }

 private:
  using Part = Audited::Part;
  using State = Audited::State;

  [[nodiscard]] bool has(State state) const { return std::ranges::contains(found_, state, &Audited::state); }

  Audited* find_differing(const std::string& name, Part part) {
    const auto found = std::ranges::find_if(found_, [&](const Audited& each) {
      return each.name == name && each.part == part && each.state == State::differs;
    });
    return found != found_.end() ? &*found : nullptr;
  }

  std::vector<Audited> audit() {
    std::vector<Audited> found;
    // Only what agrees stays in the catalog, to be held against what is made of it.
    Catalog catalog;
    const Catalog all = catalog_of_tables(*run_.store->read(), run_.pipeline);
    for (const LoadedTable* table : tables_) {
      const std::vector<Audited> parts = run_.store->with_enough_memory([&] {
        const auto transaction = run_.store->read();
        ledger::verify_current(*transaction, table->entry);
        return audit_table(*transaction, *table, run_.session.resources);
      });
      for (const Audited& part : parts) {
        found.push_back(part);
        if (part.state != State::agrees || (part.part != Part::rows && part.part != Part::history)) continue;
        catalog.insert(
            *all.find(to_lower(part.part == Part::rows ? part.name : table->settings.history.value().name)));
      }
    }
    ExportJob exports{.store = run_.feed_options().store};
    for (const ModelDefinition& model :
         job_.table.empty() ? run_.pipeline.models : std::span<const ModelDefinition>())
      if (model.pick == Pick::yes)
        found.push_back(run_.store->with_enough_memory(
            [&] { return audit_model(*run_.store->write(), model, catalog); }));
    for (const Subject& subject : std::views::values(catalog)) exports.subjects.push_back({subject});
    for (Audited& part : audit_exports(*run_.store, run_.pipeline, exports, run_.session))
      if ((job_.table.empty() && tables_.size() == run_.pipeline.tables.size()) ||
          catalog.contains(to_lower(part.name)))
        found.push_back(std::move(part));
    return found;
  }

  void audit_again() {
    for (const Audited& part : audit()) {
      const auto known = std::ranges::find_if(found_, [&](const Audited& each) {
        return std::tie(each.name, each.part, each.destination) ==
               std::tie(part.name, part.part, part.destination);
      });
      if (known == found_.end()) {
        found_.push_back(part);
      } else if (known->state == State::behind || part.state == State::differs) {
        *known = part;
      } else if (known->state == State::differs && part.state == State::agrees) {
        known->state = State::mended;
      }
    }
  }

  bool accept(const LoadedTable& table, State state) {
    Audited* rows = find_differing(table.settings.subject.name, Part::rows);
    if (rows == nullptr) return false;
    change(table, [&](Transaction& transaction) {
      accept_table(transaction, table, job_.why, run_.session.resources);
      // The repair is another transaction, which may never come.
      if (state == State::mended)
        await_comparison(transaction, table.entry.id, ledger::last_committed(transaction, table.entry.id).id);
    });
    rows->state = state;
    has_accepted_ = true;
    return true;
  }

  void change(const LoadedTable& table, const std::function<void(Transaction&)>& work) const {
    run_.store->with_enough_memory([&] {
      const auto transaction = run_.store->write_table(table.settings.subject.target);
      ledger::verify_current(*transaction, table.entry);
      work(*transaction);
      transaction->commit();
    });
  }

  void repair() {
    for (const LoadedTable* table : tables_) {
      const std::string& name = table->settings.subject.name;
      if (find_differing(name, Part::totals) != nullptr)
        change(*table,
               [&](Transaction& transaction) { ledger::recount_totals(transaction, table->entry.id); });
      if (find_differing(name, Part::history) != nullptr)
        change(*table, [&](Transaction& transaction) {
          rebuild_history(transaction, *table, run_.session.resources);
        });
    }
    for (const Audited& part : found_) {
      if (part.part != Part::model || part.state != State::differs) continue;
      const auto transaction = run_.store->write();
      ModelGate(*transaction, part.name).outdate();
      transaction->commit();
    }
  }

  void publish_anew() {
    std::vector<Exportable> exportable = run_.audit(run_.session.report);
    for (Exportable& each : exportable)
      each.is_spoilt = job_.repairs && find_differing(each.subject.name, Part::exported) != nullptr;
    run_.update_exports(std::move(exportable));
  }

  void conclude(std::int64_t unexplained) {
    constexpr std::array parts{"rows", "totals", "history", "forgotten", "model", "export"};
    constexpr std::array states{"agrees", "behind", "differs", "mended", "accepted"};
    Report& report = run_.session.report;
    Listing listing{"audit", {"table", "part", "state", "difference", "export"}};
    bool can_be_mended = unexplained != 0;
    for (const Audited& part : found_) {
      listing.rows.push_back(
          {part.name, parts[std::to_underlying(part.part)], states[std::to_underlying(part.state)],
           Listing::Cell::unless_empty(part.difference), Listing::Cell::unless_empty(part.destination)});
      if (part.state != State::differs || part.part == Part::forgotten) continue;
      if (part.part == Part::rows && !with_sources_.contains(part.name)) {
        append_all(report.advice, advice_on_changed_rows(part.name));
      } else {
        can_be_mended = true;
      }
    }
    report.listings.insert(report.listings.begin(), std::move(listing));
    report.objects = report.objects || has(State::differs) || (unexplained != 0 && !job_.repairs);
    if (can_be_mended && !job_.repairs)
      report.advice.push_back(
          {"To mend " + (unexplained != 0 ? counted(unexplained, "row") : "what differs"),
           fmt::format("verify {}--repair", job_.table.empty() ? "" : shell_word(job_.table) + ' ')});
    if (job_.repairs && (unexplained != 0 || has(State::mended)) && !report.needs_a_person() && !run_.dry_run)
      report.messages.emplace_back("These differences are mended.");
  }

  Run& run_;
  const VerifyJob& job_;
  std::vector<const LoadedTable*> tables_;
  std::vector<Audited> found_;
  std::set<std::string> with_sources_;
  bool has_accepted_ = false;
};

}  // namespace

void verify(Run& run, const VerifyJob& job) { Verification(run, job).run(); }

}  // namespace elek

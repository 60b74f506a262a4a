#include "commands/life/drop.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "base/unicode.h"
#include "commands/copy/copy_record.h"
#include "commands/load/detach.h"
#include "ledger/format.h"
#include "ledger/positions/extracts.h"
#include "ledger/privacy/written.h"
#include "ledger/runs.h"
#include "ledger/tables/copies.h"
#include "ledger/tables/removal.h"

namespace elek {
namespace {

using ledger::KnownSubject;

class Drop {
 public:
  Drop(Transaction& transaction, const Pipeline& pipeline, const DropJob& job, Report& report)
      : transaction_(transaction), pipeline_(pipeline), job_(job), report_(report) {}

  void run() {
    const std::int64_t run_id = ledger::start_run(transaction_, "drop");
    const KnownSubject dropped = find();
    const bool shares_name = std::ranges::any_of(known_, [&](const KnownSubject& other) {
      return other.name == dropped.name && !equal_ignoring_case(other.target, dropped.target);
    });
    require_no_children(dropped);
    Listing listing{"dropped", {"table", "rows"}};
    std::vector<KnownSubject> going{dropped};
    for (const KnownSubject& other : known_)
      if (other.kind == KnownSubject::Kind::history && other.table_id == dropped.table_id)
        going.push_back({other.kind, other.name, dropped.target + "_history"});
    std::int64_t rows = 0;
    for (const KnownSubject& subject : going | std::views::reverse)
      listing.rows.insert(listing.rows.begin(), {subject.target, rows = drop_rows(subject.target)});
    // Only now, as a view on the table may have refused.
    for (const ledger::SlotUser& user : ledger::slot_users(transaction_))
      if (user.table_id == dropped.table_id)
        leave_slot(transaction_, pipeline_, user,
                   {.dry_run = job_.dry_run, .store = place_of_store(pipeline_.store)}, report_);
    for (const KnownSubject& subject : going)
      ledger::remove_subject(transaction_, subject, shares_name && own_ == nullptr);
    for (const auto& [place, record] : ledger::read_copies(transaction_))
      if (CopyRecord::parse(record).name == dropped.name)
        ledger::remove_copy(transaction_, place.first, place.second);
    ledger::record_decision(transaction_, dropped.name, "drop", rows, job_.why);
    ledger::finish_run(transaction_, run_id, report_);
    report_.listings.push_back(std::move(listing));
    tell_what_stays(going);
  }

 private:
  // By its name in the pipeline, or else in the store, or else in the pipeline that it was in.
  KnownSubject find() {
    for (const TableSettings& table : pipeline_.tables)
      if (equal_ignoring_case(table.name(), job_.table)) own_ = &table;
    std::vector<KnownSubject> found;
    for (const auto member : {&KnownSubject::target, &KnownSubject::name})
      if (found.empty() && (own_ == nullptr || member == &KnownSubject::target))
        std::ranges::copy_if(known_, std::back_inserter(found), [&](const KnownSubject& each) {
          return equal_ignoring_case(each.*member, own_ != nullptr ? own_->subject.target : job_.table);
        });
    if (found.size() > 1)
      throw Error(
          ErrorKind::usage, "several tables have had the name " + in_quotes(job_.table), {},
          fmt::format("give its name in the store, such as {} or {}", found[0].target, found[1].target));
    if (found.empty()) {
      const auto targets = std::views::transform(
          known_, [](const KnownSubject& each) { return std::string_view(each.target); });
      throw Error(ErrorKind::usage, "elek has no table " + in_quotes(job_.table) + " in this store", {},
                  known_.empty() ? "" : suggest(job_.table, std::vector(targets.begin(), targets.end())));
    }
    for (const TableSettings& table : pipeline_.tables) {
      if (table.history && equal_ignoring_case(table.history->target, found[0].target))
        throw Error(ErrorKind::usage, fmt::format("{} is the history of {}", job_.table, table.name()), {},
                    "take history out of the pipeline first, or drop that table");
      if (!equal_ignoring_case(table.subject.target, found[0].target)) continue;
      own_ = &table;
      found[0].target = table.subject.target;
    }
    if (found[0].kind == KnownSubject::Kind::history) found[0].table_id = 0;
    return found[0];
  }

  void require_no_children(const KnownSubject& dropped) const {
    for (const TableSettings& child : pipeline_.tables)
      for (const Parent& parent : child.parents)
        if (&child != own_ && equal_ignoring_case(parent.target, dropped.target) &&
            transaction_.has_table(child.subject.target) &&
            transaction_.integer("SELECT 1 FROM " + transaction_.dialect().table(child.subject.target) +
                                 " LIMIT 1") != 0)
          throw Error(
              ErrorKind::input,
              fmt::format("the rows of {} refer to {}, so nothing was dropped", child.name(), dropped.name),
              {}, "drop that table first, or take the relationship out of its contract");
  }

  std::int64_t drop_rows(const std::string& target) {
    if (!transaction_.has_table(target)) return 0;
    const std::int64_t rows =
        transaction_.integer("SELECT count(*) FROM " + transaction_.dialect().table(target));
    transaction_.execute("DROP TABLE " + transaction_.dialect().table(target));
    return rows;
  }

  void tell_what_stays(std::span<const KnownSubject> gone) {
    const std::string& name = gone[0].name;
    Listing left{"left", {"stays", "of", "at"}};
    for (const ledger::Written& written :
         ledger::read_written(transaction_, ledger::Written::Kind::former_export))
      for (const KnownSubject& subject : gone)
        if (equal_ignoring_case(written.target, subject.target))
          left.rows.push_back({"an export", subject.name, written.place});
    for (const KnownSubject& other : known_)
      if (other.name == name && !equal_ignoring_case(other.target, gone[0].target))
        left.rows.push_back({"another table", name, other.target});
    for (const ModelDefinition& model : pipeline_.models)
      if (std::ranges::contains(model.inputs, name)) left.rows.push_back({"a model", name, model.name});
    report_.listings.push_back(std::move(left));
    report_.messages.push_back(
        fmt::format("{} {} dropped, with all that the ledger has of it. Who was forgotten stays out.",
                    gone[0].target, job_.dry_run ? "would be" : "is"));
    if (own_ != nullptr || std::ranges::contains(pipeline_.models, name, &ModelDefinition::name))
      report_.warn(fmt::format("the pipeline still has {}, so the next run makes it anew{}", name,
                               own_ != nullptr && own_->copy
                                   ? "; leave it out of the database's tables with !" + own_->copy->relation
                                   : ""));
  }

  Transaction& transaction_;
  const Pipeline& pipeline_;
  const DropJob& job_;
  Report& report_;
  const std::vector<KnownSubject> known_ = ledger::known_subjects(transaction_);
  const TableSettings* own_ = nullptr;  // if the pipeline has it
};

}  // namespace

void drop_table(const Pipeline& pipeline, const DropJob& job, Session& session) {
  StoreSettings settings = pipeline.store;
  settings.subjects.push_back(job.table);
  const auto store = ledger::open_upgraded(
      settings, job.dry_run ? StoreAccess::rehearsal : StoreAccess::write, session.resources);
  Report done;
  store->with_enough_memory([&] {
    const auto transaction = store->write();
    ledger::prepare(*transaction, settings);
    Drop(*transaction, pipeline, job, done = session.report).run();
    transaction->commit();
  });
  session.report = std::move(done);
  if (!job.dry_run && !store->release_deleted())
    session.report.warn(
        "a reader keeps the store's file from being cleaned, so its bytes may stay there for a while");
}

}  // namespace elek

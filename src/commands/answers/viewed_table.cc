#include "commands/answers/viewed_table.h"

#include "batch/gate/witness.h"
#include "batch/loading/preparation.h"
#include "batch/upgrade/old_past.h"
#include "commands/fit_store.h"
#include "ledger/format.h"
#include "ledger/moving/whereabouts.h"

namespace elek {

ViewedTable::ViewedTable(const Pipeline& pipeline, const std::string& name, Session& session)
    : store(open_store(pipeline.store, StoreAccess::read, session.resources)) {
  const TableSettings& settings = pipeline.table(name);
  auto transaction = store->read();
  if (!ledger::exists(*transaction) || !ledger::find_table(*transaction, settings.subject.target))
    throw Error(ErrorKind::usage, settings.name() + " has not been loaded yet", {}, "start with elek run");
  if (ledger::is_current(*transaction)) {
    ledger::require_live(*transaction, pipeline.store);
    require_not_dropped(*transaction, settings);
    const bool awaits_upgrade = has_old_past(*transaction) &&
                                ledger::read_subject(*transaction, settings.subject.target).layout_id == 0;
    if (auto viewed = awaits_upgrade ? std::nullopt : view_table(*transaction, settings)) {
      table.emplace(*std::move(viewed));
      return;
    }
  }
  transaction.reset();
  store.reset();
  store = open_store(pipeline.store, StoreAccess::rehearsal, session.resources);
  Report unread;
  Session quiet{session.resources, session.observer, unread};
  for (LoadedTable& fitted : fit_store(*store, pipeline, {.last = [](Transaction&) {}}, quiet).tables)
    if (&fitted.settings == &settings) table.emplace(std::move(fitted));
}

}  // namespace elek

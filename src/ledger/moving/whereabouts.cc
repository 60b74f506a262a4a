#include "ledger/moving/whereabouts.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "ledger/format.h"
#include "ledger/json.h"

namespace elek::ledger {
namespace {

bool has_handed_over(const std::string& location, const Whereabouts& own) {
  try {
    const auto store = open_store({location}, StoreAccess::read, {});
    const auto transaction = store->read();
    if (!is_current(*transaction)) return false;
    const Whereabouts old = read_whereabouts(*transaction);
    return !old.moved_to.empty() && old.move_id == own.move_id;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    return false;
  }
}

Whereabouts read_if_live(LedgerPort& transaction, const StoreSettings& settings) {
  const Whereabouts own = read_whereabouts(transaction);
  if (!own.moved_to.empty())
    throw Error(ErrorKind::usage, "this store has moved to " + own.moved_to, {},
                "set the pipeline's store to that one");
  if (!own.moving_from.empty() && !has_handed_over(own.moving_from, own) &&
      !has_handed_over(settings.overridden, own))
    throw Error(ErrorKind::usage,
                "the move to this store from " + own.former_places.back() + " is not finished", {},
                "give elek move again on that store");
  return own;
}

}  // namespace

Whereabouts read_whereabouts(LedgerPort& transaction) {
  Whereabouts found;
  transaction.query("SELECT moved_to, moving_from, move_id, former_places FROM _elek_ledger", {},
                    [&](SqlRow row) {
                      found = {row[0].text(), row[1].text(), row[2].text(),
                               from_json_cell<std::vector<std::string>>(row[3])};
                    });
  return found;
}

void write_whereabouts(LedgerPort& transaction, const Whereabouts& whereabouts) {
  transaction.execute(
      "UPDATE _elek_ledger SET moved_to = nullif(?, ''), moving_from = nullif(?, ''), move_id = ?, "
      "former_places = ?",
      {whereabouts.moved_to, whereabouts.moving_from, whereabouts.move_id,
       json_text(whereabouts.former_places)});
}

void require_live(LedgerPort& transaction, const StoreSettings& settings) {
  read_if_live(transaction, settings);
}

void settle_whereabouts(LedgerPort& transaction, const StoreSettings& settings) {
  if (!read_if_live(transaction, settings).moving_from.empty())
    transaction.execute("UPDATE _elek_ledger SET moving_from = NULL");
}

}  // namespace elek::ledger

#include "batch/writing/versioned_batch.h"

#include "batch/group/commit_group.h"
#include "ledger/publishing/changes.h"

namespace elek {

VersionedBatch::VersionedBatch(Destination to, std::string name, ledger::FilePosition position)
    : to(to), position(std::move(position)) {
  entry = {.table_id = to.table.entry.id, .file_id = this->position.id, .name = std::move(name)};
}

bool VersionedBatch::claim(LedgerPort& ledger) {
  const ledger::FilePosition before = std::exchange(
      position, novelty.has_new_name ? ledger::FilePosition()
                                     : ledger::file_position(ledger, entry.source_id, entry.name));
  entry.file_id = position.id;
  if (position.settled_id != before.settled_id ||
      (is_given_again && position.stopped_id != before.stopped_id))
    return false;
  if (entry.file_id == 0) {
    entry.file_id = ledger::add_file(ledger, entry.source_id, entry.name);
    ledger::open_version(ledger, 1, to.run_id, entry);
  } else {
    ledger::open_batch(ledger, position.stopped_id, position.stopped_digest, to.run_id, entry);
  }
  return true;
}

void VersionedBatch::advance(LedgerPort& ledger, const Merged& /*merged*/) {
  if (!entry.halted_at) ledger::settle_file(ledger, entry, stamp);
}

}  // namespace elek

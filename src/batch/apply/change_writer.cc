#include "batch/apply/change_writer.h"

#include "batch/group/commit_group.h"
#include "ledger/audit/changes.h"

namespace elek {

void ChangeWriter::apply(std::span<const Change> changes) {
  writer_.apply(changes);
  windows_.apply(changes);
  slices_.apply(changes);
}

void ChangeWriter::finish(CommitGroup* group) {
  if (group != nullptr) return group->note_changes(windows_.found, slices_.found);
  ledger::note_changes(transaction_, table_.settings.subject.target, windows_.found, slices_.found);
}

}  // namespace elek

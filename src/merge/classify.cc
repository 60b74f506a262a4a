#include "merge/classify.h"

namespace elek {

// Among rows of equal content, the stored one is always the one that would have been kept had all
// come in arrival order. So ignored columns, too, never depend on the order in which files were read.
Decision classify(const std::optional<Comparison>& stored, OnChange on_change, bool outdated) {
  if (outdated) return {stored && stored->equal_content ? Fate::duplicate : Fate::stale, false};
  if (!stored) return {Fate::loaded, true};
  const Fate if_written = stored->equal_content ? Fate::duplicate : Fate::updated;
  if (stored->supersedes) return {if_written, !stored->identical || on_change == OnChange::update};
  if (on_change == OnChange::conflict) {
    if (!stored->equal_content) return {Fate::conflict, false};
    return {Fate::duplicate, stored->arrival < 0};
  }
  if ((stored->version != 0 ? stored->version : stored->arrival) > 0) return {if_written, true};
  return {stored->equal_content ? Fate::duplicate : Fate::stale, false};
}

}  // namespace elek

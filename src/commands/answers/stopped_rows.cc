#include "commands/answers/stopped_rows.h"

#include <ranges>

#include "base/parallel.h"
#include "batch/writing/source.h"

namespace elek {
namespace {

class KeySink final : public ChunkSink {
 public:
  KeySink(const LoadedTable& table, const ledger::Batch& batch, const SoughtKey& sought,
          const Resources& resources)
      : layout_(table.layout), batch_(batch), sought_(sought), slots_(slots_for(resources.workers())) {}

  void begin() override { rows.clear(); }
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t /*worker*/) override {
    slots_[slot].clear();
    std::string spare;
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      if (verdict.forgotten(row) || chunk.origins[row].line <= batch_.halted_at.value_or(-1)) continue;
      const std::string key = key_in(chunk, row, layout_);
      if (key.empty() ? !sought_.may_be_in(chunk.raw(row, spare))
                      : !std::ranges::contains(sought_.readings, key))
        continue;
      StoppedRows::Row& found = slots_[slot].emplace_back(batch_, chunk.origins[row].line, key);
      if (verdict.quarantined(row)) found.reasons = verdict.reasons(row);
      if (verdict.rejected(row)) continue;
      found.packed.resize(chunk.packed_size_max(row, layout_.slots()));
      found.packed.resize(static_cast<std::size_t>(chunk.pack(found.packed.data(), row, layout_.slots()) -
                                                   found.packed.data()));
    }
  }
  void consume(std::size_t slot) override { std::ranges::move(slots_[slot], std::back_inserter(rows)); }

  std::vector<StoppedRows::Row> rows;

 private:
  const RowLayout& layout_;
  const ledger::Batch& batch_;
  const SoughtKey& sought_;
  std::vector<std::vector<StoppedRows::Row>> slots_;
};

// False if its rows cannot be read.
bool search(Destination to, const ledger::Batch& batch, KeySink& sink) try {
  const LoadedTable& sender = to.table;
  if (batch.kind != sender.settings.source->about().kind) return false;
  const auto feed = sender.settings.source->open(to, {.dry_run = true});
  const auto again = batch.state == "discarded" ? feed->reread(batch) : feed->again(batch);
  if (!again) return false;
  again->prepare();
  const auto judgement = again->read(
      {sender.input, sender.settings.name(), to.session, {}, &sender.forgotten, batch.doubts}, sink);
  return judgement && judgement->readable;
} catch (const Error& error) {
  if (error.kind() == ErrorKind::interrupted) throw;
  return false;
}

}  // namespace

StoppedRows find_stopped_rows(Store& store, const LoadedTable& table, const SoughtKey& sought,
                              Session& session) {
  constexpr int discarded_max = 10;  // the last ones, as they would add up over the years
  StoppedRows found;
  Report unread;
  Session quiet{session.resources, session.observer, unread};
  int discarded = 0;
  for (const ledger::Batch& batch :
       std::views::reverse(ledger::unwritten_batches(*store.read(), table.entry.id))) {
    const bool is_discarded = batch.state == "discarded";
    found.has_stopped_batches |= !is_discarded;
    const LoadedTable* sender = table.sender_of(batch);
    KeySink sink(table, batch, sought, session.resources);
    if (TableReport unused; sender == nullptr || (is_discarded && ++discarded > discarded_max) ||
                            !search({store, *sender, 0, quiet, unused}, batch, sink))
      found.unread.push_back(batch.name);
    found.rows.insert(found.rows.begin(), sink.rows.begin(), sink.rows.end());
  }
  return found;
}

}  // namespace elek

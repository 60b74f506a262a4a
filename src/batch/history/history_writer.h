#pragma once

#include "batch/apply/merged.h"
#include "batch/history/versions.h"
#include "merge/sort/key_groups.h"
#include "types/slices.h"

namespace elek {

// Throws a usage Error if the history's name is taken.
void verify_history(LedgerPort& transaction, const TableSettings& settings);
// Makes the history table anew if it is not what the pipeline asks for, and notes if there is to be none.
void prepare_history(Transaction& transaction, const LoadedTable& table, const Resources& resources);

// Gathers what is learnt of keys. One of the `finish` calls then keeps the sightings, and writes the
// versions.
class HistoryWriter {
 public:
  HistoryWriter(Transaction& transaction, const LoadedTable& table, const Resources& resources);

  void see(const ledger::Sighting& sighting, std::string_view key, std::string_view row);
  // The batch has the key, in a line that says nothing.
  void note_presence(std::string_view key) { news_.add({News::Kind::presence}, key); }
  // Its versions are to be computed again.
  void touch(std::string_view key) { news_.add({News::Kind::touch}, key); }
  // The line has been read again, with more columns.
  void amend(std::int64_t batch, std::int64_t line, std::string_view key, std::string_view row);
  void forget_rejected(std::int64_t batch) { log_.remove_rejected(batch); }

  void finish_merge(const ledger::Batch& batch, const MergeScope& scope);
  // These have been undone, or brought back.
  void finish_reversal(std::span<const ledger::Batch> batches);
  // The lines were first read in this generation.
  void finish_amending(std::int64_t generation) {
    amended_generation_ = generation;
    write(false);
  }
  // For an empty history table. Where the sightings do not explain the table's rows, it adds some.
  void finish_anew();

 private:
  struct News {
    enum class Kind : std::uint8_t { kept, seen, presence, touch, amendment, stored_row };
    Kind kind;
    ledger::Sighting sighting;
  };
  struct Key;

  void add_news(News::Kind kind, const ledger::Sighting& sighting, std::string_view key,
                std::string_view row);
  void write(bool reads_all);
  void write_block(std::span<const KeyGroups<News>::Group> groups, bool asks_the_log);
  void complete_snapshot(Key& key);
  void carry_over(Key& key);
  void explain_stored_row(Key& key);
  void apply_amendment(Key& key, const SeenRow& amendment);
  // Returns whether its versions are to be written.
  bool settle(Key& key);
  void note_rewritten(const Key& key);

  Transaction& transaction_;
  const LoadedTable& table_;
  const Replace replace_ = table_.settings.merge.replace;
  RowLayout layout_;      // of the history table
  RowLayout key_layout_;  // the same, by the table's own key
  ledger::SightingLog log_{transaction_, table_.entry.id, table_.layout, table_.entry.layout_id};
  ledger::BatchCache batches_{transaction_, table_.entry.id};
  VersionFinder finder_{table_, batches_};
  KeyGroups<News> news_;
  std::unique_ptr<TableRows> rows_;
  std::unique_ptr<TableRows> rows_by_key_;
  const ledger::Batch* batch_ = nullptr;  // that is being merged
  std::int64_t amended_generation_ = 0;
  bool is_complete_ = false;
  bool touches_all_ = false;
  bool is_anew_ = false;
  SliceSet changed_;
};

}  // namespace elek

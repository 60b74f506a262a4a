#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <unordered_set>

#include "batch/gate/gate.h"
#include "batch/judging/staged_batch.h"
#include "batch/merging/merged.h"
#include "merge/sort/key_groups.h"

namespace elek {

// Under `unnest` and `update`, the latest version of a record says which rows it has. So this finds the
// stored rows that a newer version lacks, and the incoming rows of an older version that the newer lacks. A
// record is known by those columns of the key that are no element's.
class RecordReplacer {
 public:
  using Delete = std::function<void(std::span<const Record> tombstones)>;

  // Null if the key has no column of the record, or none of the element.
  static std::unique_ptr<RecordReplacer> make(Gate& gate, const Write& write, const MergeScope& scope,
                                              const StagedBatch& staged);
  RecordReplacer(Gate& gate, const Write& write, std::vector<std::size_t> slots, std::size_t of_record,
                 const StagedBatch& staged);

  // Each of the batch's records.
  void add(const Record& record);
  // Before any of them is merged.
  void settle(const Delete& remove);
  [[nodiscard]] bool is_outdated(std::int64_t line) const { return outdated_.contains(line); }

 private:
  struct Label {
    RowPlace place;
    std::uint32_t key_size;
    enum class Kind : std::uint8_t { row, rejected, empty, stored } kind;
  };
  struct Element {
    Label label;
    std::string_view key;
    std::string_view version;
  };
  void settle_record(std::span<const Element> elements, std::vector<Record>& tombstones);

  Gate& gate_;
  const Write& write_;
  const RowLayout& layout_ = gate_.table.layout;
  std::vector<std::size_t> slots_;  // of the key, those of the record first
  std::size_t of_record_;
  std::unique_ptr<const RowLayout> by_record_;
  KeyGroups<Label> incoming_{gate_.log.resources.sixteenths(2)};
  std::set<std::int64_t> incomplete_;  // lines of records with an element whose key cannot be read
  std::unordered_set<std::int64_t> outdated_;
  Buffer record_key_;
  Buffer content_;
};

}  // namespace elek

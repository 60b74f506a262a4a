#include "commands/init/files/overlap.h"

#include <ranges>
#include <unordered_map>

#include "base/append.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/text.h"
#include "commands/init/draft/meanings.h"
#include "commands/init/draft/trial.h"

namespace elek {
namespace {

struct HashedRow {
  std::uint64_t key = 0;
  std::vector<std::uint32_t> cells;
  std::vector<std::string>
      ranks;  // by which a sender may drop old rows: the key's first column, and each date
};

// Keeps the good rows of one file whose key's hash is a multiple of `stride`, so the same keys of each file.
class RowHashes final : public ChunkSink {
 public:
  RowHashes(const Draft& draft, std::uint64_t stride, const Resources& resources)
      : draft_(draft), stride_(stride), slots_(slots_for(resources.workers())) {}

  void begin() override { rows.clear(); }

  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t /*worker*/) override {
    slots_[slot].clear();
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      if (verdict.rejected(row)) continue;
      const auto hash_at = [&](std::size_t column) -> std::uint64_t {
        const Value value = chunk.columns[column].values[row];
        return value.is_null() ? 0 : hash_of(to_text(value, draft_.properties[column].column.type));
      };
      HashedRow hashed;
      for (const std::size_t column : draft_.key) hashed.key = (31 * hashed.key) + hash_at(column);
      if (hashed.key % stride_ != 0) continue;
      for (std::size_t column = 0; column < draft_.properties.size(); ++column)
        hashed.cells.push_back(static_cast<std::uint32_t>(hash_at(column)));
      for (std::size_t column = 0; column < draft_.properties.size(); ++column) {
        const Value value = chunk.columns[column].values[row];
        const Type type = draft_.properties[column].column.type;
        if (column == draft_.key[0] || type.is_temporal())
          hashed.ranks.insert(column == draft_.key[0] ? hashed.ranks.begin() : hashed.ranks.end(),
                              value.is_null() ? "" : to_text(value, type).substr(0, 30));
      }
      slots_[slot].push_back(std::move(hashed));
    }
  }

  void consume(std::size_t slot) override { append_all(rows, slots_[slot] | std::views::as_rvalue); }

  std::vector<HashedRow> rows;

 private:
  const Draft& draft_;
  std::uint64_t stride_;
  std::vector<std::vector<HashedRow>> slots_;
};

class Comparison {
 public:
  explicit Comparison(const Draft& draft) : draft_(draft), columns_(draft.properties.size()) {}

  void add_file(std::vector<HashedRow> rows) {
    ++files_;
    for (const auto [before, row] : std::views::pairwise(rows))
      for (std::size_t column = 0; column < columns_.size(); ++column)
        columns_[column].like_their_neighbour += before.cells[column] == row.cells[column] ? 1 : 0;
    std::vector<HashedRow> order;
    for (HashedRow& row : rows) {
      const auto [known, is_new] = last_.try_emplace(row.key);
      if (known->second.file == files_) continue;
      if (!is_new) compare(known->second.cells, row.cells);
      overlap_.has_returns =
          overlap_.has_returns || (is_new ? is_among_earlier(row) : known->second.file + 1 < files_);
      known->second = {files_, std::exchange(row.cells, {})};
      order.push_back(std::move(row));
    }
    overlap_.keys += std::ssize(order);
    if (files_ > 1) compare_keys(order);
    order_ = std::move(order);
    for (const HashedRow& row : order_)
      if (compare_names(row.ranks[0], highest_) > 0) highest_ = row.ranks[0];
  }

  Overlap result() {
    overlap_.keeps_its_meaning = std::ranges::any_of(columns_, [&](const ColumnTally& column) {
      return column.kept != 0 && 5 * column.kept >= 4 * overlap_.changed &&
             2 * column.like_their_neighbour < overlap_.keys;
    });
    return overlap_;
  }

 private:
  struct Known {
    std::size_t file = 0;
    std::vector<std::uint32_t> cells;
  };
  struct ColumnTally {
    std::int64_t kept = 0;  // in the rows that changed
    std::int64_t like_their_neighbour = 0;
  };

  // Only a counter says which keys are old.
  [[nodiscard]] bool is_among_earlier(const HashedRow& row) const {
    return files_ > 1 && draft_.key.size() == 1 &&
           draft_.properties[draft_.key[0]].column.type.kind == Kind::integer &&
           compare_names(row.ranks[0], highest_) < 0;
  }

  void compare(std::span<const std::uint32_t> before, std::span<const std::uint32_t> now) {
    ++overlap_.shared;
    bool has_changed = false;
    bool has_another_amount = false;
    bool has_another_day = false;
    for (std::size_t index = 0; index < now.size(); ++index) {
      const Column& column = draft_.properties[index].column;
      if (before[index] == now[index] || (column.type.is_temporal() && meaning::is_a_stamp(column.name)))
        continue;
      has_changed = true;
      has_another_amount =
          has_another_amount || (column.type.is_numeric() && meaning::is_of_an_event(column.name));
      has_another_day = has_another_day || column.type.is_temporal();
      overlap_.has_other_facts = overlap_.has_other_facts || meaning::names_goods(column.name);
    }
    overlap_.has_changed_events = overlap_.has_changed_events || has_another_amount;
    overlap_.has_other_facts = overlap_.has_other_facts || (has_another_amount && has_another_day);
    if (!has_changed) return;
    ++overlap_.changed;
    for (std::size_t index = 0; index < now.size(); ++index)
      if (before[index] == now[index] && !std::ranges::contains(draft_.key, index)) ++columns_[index].kept;
  }

  void compare_keys(const std::vector<HashedRow>& order) {
    const auto stays = [&](const HashedRow& row) { return last_[row.key].file == files_; };
    const std::int64_t kept = std::ranges::count_if(order_, stays);
    const std::int64_t gone = std::ssize(order_) - kept;
    overlap_.keeps_most =
        (overlap_.keeps_most || files_ == 2) && kept > gone && (gone <= 2 || 10 * gone <= kept + gone);
    if (kept == 0) return;
    overlap_.starts_anew = overlap_.starts_anew || order[0].key == order_[0].key;
    const auto first = std::ranges::find_if(order_, stays);
    bool are_the_oldest = std::all_of(first, first + kept, stays);
    for (std::size_t rank = 0; rank < first->ranks.size() && !are_the_oldest; ++rank) {
      const auto is_less = [&](const HashedRow& a, const HashedRow& b) {
        return compare_names(a.ranks[rank], b.ranks[rank]) < 0;
      };
      auto staying = std::views::filter(order_, stays);
      const HashedRow& oldest = *std::ranges::min_element(staying, is_less);
      are_the_oldest = std::ranges::all_of(
          order_, [&](const HashedRow& row) { return stays(row) || is_less(row, oldest); });
    }
    overlap_.has_gaps = overlap_.has_gaps || !are_the_oldest;
  }

  const Draft& draft_;
  Overlap overlap_;
  std::size_t files_ = 0;
  std::unordered_map<std::uint64_t, Known> last_;
  std::vector<HashedRow> order_;  // the file before, without its cells
  std::string highest_;           // of the keys so far
  std::vector<ColumnTally> columns_;
};

}  // namespace

Overlap measure_overlap(const Draft& draft, std::int64_t rows, Session& session) {
  if (draft.samples.files.size() < 2) return {rows};
  // Fixed, so that no draft depends on --memory.
  constexpr std::uint64_t bytes_max = 12 * mebibyte;
  const std::uint64_t bytes = static_cast<std::uint64_t>(rows) * (300 + (4 * draft.properties.size()));
  RowHashes hashes(draft, 1 + (bytes / bytes_max), session.resources);
  const Input input = input_of(draft);
  Comparison comparison(draft);
  for (const std::string& file : draft.samples.files) {
    judge_sample(draft, input, file, hashes, session);
    comparison.add_file(std::exchange(hashes.rows, {}));
  }
  return comparison.result();
}

}  // namespace elek

#include "ledger/past/chunks.h"

#include <deque>

#include <ranges>

#include <fmt/ranges.h>

#include "base/interrupt.h"
#include "base/quick_hash.h"
#include "merge/sort/key_groups.h"
#include "types/packing.h"

namespace elek::ledger {
namespace {

constexpr std::size_t chunk_bytes = 64 * kibibyte;
// Only so much of a key is listed.
constexpr std::size_t listed_bytes = 512;
constexpr std::size_t runs_max = 12;
constexpr std::int64_t filtered_chunks = 16;  // at the start of a run

// The bits of a filter that stand for a key. With five bits for each key, one chunk in eleven is read in
// vain.
std::array<std::size_t, 3> bits_of(std::string_view key, std::size_t filter_bytes) {
  const std::uint64_t hash = XXH3_64bits(key.data(), key.size());
  const std::size_t bits = filter_bytes * 8;
  return {hash % bits, (hash >> 21U) % bits, (hash >> 42U) % bits};
}

std::string filter_of(const auto& entries) {
  std::string filter((entries.size() * 5 / 8) + 1, '\0');
  for (const auto& entry : entries)
    for (const std::size_t bit : bits_of(entry.key, filter.size()))
      filter[bit / 8] = static_cast<char>(static_cast<unsigned char>(filter[bit / 8]) | (1U << (bit % 8)));
  return filter;
}

bool may_have(std::string_view filter, std::string_view key) {
  return filter.empty() || std::ranges::all_of(bits_of(key, filter.size()), [&](std::size_t bit) {
           return (static_cast<unsigned char>(filter[bit / 8]) & (1U << (bit % 8))) != 0;
         });
}

}  // namespace

void Chunks::add(const LogEntry& entry, std::vector<Pending>& list, Arena& bytes) {
  body_.clear();
  body_.append(entry.key);
  entry.append_to(body_);
  const std::string_view kept = bytes.keep(body_.view());
  list.push_back(
      {kept.substr(0, entry.key.size()), kept.substr(entry.key.size()), entry.write, entry.has_marks()});
}

void Chunks::append(const LogEntry& entry) {
  add(entry, pending_, pending_bytes_);
  pending_end_ = pending_.size() == 1 ? pending_[0].key : std::max(pending_end_, pending_.back().key);
  pending_size_ += sizeof(Pending) + body_.size();
  if (pending_size_ > std::min(resources_.sixteenths(1) / 2, 4 * mebibyte)) write_pending();
}

void Chunks::write_pending() {
  if (pending_.empty()) return;
  if (!std::ranges::is_sorted(pending_, {}, &Pending::key))
    std::ranges::stable_sort(pending_, {}, &Pending::key);
  if (open_run_ == 0 || pending_[0].key < open_run_end_) open_run_ = last_id_ + 1;
  open_run_end_ = pending_.back().key;
  write(pending_, open_run_);
  pending_.clear();
  pending_bytes_.clear();
  pending_size_ = 0;
}

void Chunks::flush() {
  write_pending();
  open_run_ = 0;
}

// Each key is given by how much it shares with the one before.
void Chunks::write(std::span<const Pending> entries, std::int64_t run) {
  constexpr std::array<std::string_view, 11> columns{"table_id",   "id",         "run",    "first_write",
                                                     "last_write", "has_marks",  "size",   "first_key",
                                                     "last_key",   "key_filter", "entries"};
  std::vector<SqlValue> values;
  std::deque<Buffer> packed;
  std::deque<std::string> filters;
  for (Buffer bytes; !entries.empty(); bytes.clear()) {
    const std::span<const Pending> rest = entries;
    const std::string_view first_key = entries[0].key;
    std::string_view key;
    std::optional<std::int64_t> first_write;
    std::int64_t last_write = 0;
    bool has_marks = false;
    for (; !entries.empty() && bytes.size() < chunk_bytes; entries = entries.subspan(1)) {
      const Pending& entry = entries[0];
      const auto shared = static_cast<std::size_t>(std::ranges::mismatch(key, entry.key).in1 - key.begin());
      key = entry.key;
      char* out = bytes.room(key.size() + entry.body.size() + (3 * packed_overhead_max));
      bytes.grow_to(write_text(write_text(pack_exact(out, shared), key.substr(shared)), entry.body));
      if (entry.write != 0) first_write = std::min(entry.write, first_write.value_or(entry.write));
      last_write = std::max(last_write, entry.write);
      has_marks = has_marks || entry.has_marks;
    }
    const SqlValue filter =
        last_id_ - run < filtered_chunks
            ? Blob{filters.emplace_back(filter_of(rest.first(rest.size() - entries.size())))}
            : SqlValue();
    values.insert(values.end(), {table_id_, ++last_id_, run, first_write, last_write, has_marks, bytes.size(),
                                 Blob{first_key.substr(0, listed_bytes)}, Blob{key.substr(0, listed_bytes)},
                                 filter, Blob{packed.emplace_back(compress(bytes.view())).view()}});
    if (runs_)
      (*runs_)[run].emplace_back(last_id_, bytes.size(), std::string(first_key.substr(0, listed_bytes)),
                                 std::string(key.substr(0, listed_bytes)));
  }
  // A store's way for many bytes costs more than it saves on a few.
  if (packed.size() > 1) return transaction_.insert("_elek_key_log", columns, values);
  LedgerRow row;
  for (const auto [column, value] : std::views::zip(columns, values)) row.push_back({column, value});
  if (!row.empty()) transaction_.insert_row("_elek_key_log", std::move(row));
}

// A few at a time, as a store may hold a whole result in memory. `visit` may use the transaction.
void Chunks::read(std::span<const std::int64_t> ids, const Visit& visit) {
  Buffer bytes;
  std::string key;
  for (const auto some : std::views::chunk(ids, 32)) {
    stop_if_interrupted();
    std::vector<std::string> stored;
    transaction_.query(fmt::format("SELECT entries FROM _elek_key_log WHERE table_id = {} AND id IN ({})",
                                   table_id_, fmt::join(some, ",")),
                       {}, [&](SqlRow row) { stored.push_back(row[0].text()); });
    for (const std::string& chunk : stored) {
      decompress(chunk, bytes);
      for (const char* next = bytes.view().begin(); next != bytes.view().end();) {
        key.resize(static_cast<std::size_t>(read_number(next)));
        key += *read_text(next);
        visit(key, *read_text(next));
      }
    }
  }
}

void Chunks::scan(const std::string& which, const Visit& visit) {
  flush();
  const auto ids = transaction_.integers(
      fmt::format("SELECT id FROM _elek_key_log WHERE table_id = {} AND ({})", table_id_, which));
  read(std::vector(ids.begin(), ids.end()), visit);
}

// The smallest are merged, and each further one that is no larger than those together. So an entry is
// rewritten a few times in all.
void Chunks::merge_runs() {
  constexpr std::size_t merged_min = 8;
  for (;;) {
    runs_.emplace();
    transaction_.query("SELECT run, id, size, first_key, last_key FROM _elek_key_log WHERE table_id = ?",
                       {table_id_}, [&](SqlRow row) {
                         (*runs_)[row[0].integer()].emplace_back(row[1].integer(), row[2].integer(),
                                                                 row[3].text(), row[4].text());
                       });
    for (std::vector<Listed>& chunks : std::views::values(*runs_))
      std::ranges::sort(chunks, {},
                        [](const Listed& chunk) { return std::tie(chunk.first_key, chunk.last_key); });
    if (runs_->size() <= runs_max) return;
    std::vector<std::pair<std::int64_t, std::int64_t>> sizes;
    for (const auto& [run, chunks] : *runs_)
      sizes.emplace_back(
          std::ranges::fold_left(std::views::transform(chunks, &Listed::size), std::int64_t{0}, std::plus()),
          run);
    std::ranges::sort(sizes);
    std::vector<std::int64_t> ids;
    std::int64_t total = 0;
    for (std::size_t taken = 0; const auto& [size, run] : sizes) {
      if (++taken > merged_min && size > total) break;
      total += size;
      std::ranges::transform(runs_->at(run), std::back_inserter(ids), &Listed::id);
    }
    KeyGroups<char> sorted(resources_.sixteenths(1));
    read(ids, [&](std::string_view key, std::string_view body) { sorted.add(0, key, body); });
    for (const auto some : std::views::chunk(ids, 5000))
      remove(fmt::format("id IN ({})", fmt::join(some, ",")));
    LogEntry entry;
    sorted.read(0, [&](auto groups) {
      for (const auto& [key, items] : groups) {
        for (const auto& item : items) {
          entry.key = key;
          entry.read(item.row.substr(key.size()));
          append(entry);
        }
      }
    });
    flush();
  }
}

void Chunks::find(std::string_view key, const std::function<void(std::string_view)>& visit) {
  const Blob listed{key.substr(0, listed_bytes)};
  std::vector<std::int64_t> ids;
  transaction_.query(
      "SELECT id, key_filter FROM _elek_key_log WHERE table_id = ? AND first_key <= ? AND last_key >= ?",
      {table_id_, listed, listed}, [&](SqlRow row) {
        if (may_have(row[1].bytes(), key)) ids.push_back(row[0].integer());
      });
  read(ids, [&](std::string_view found, std::string_view body) {
    if (found == key) visit(body);
  });
}

void Chunks::seek(std::span<const std::string_view> keys,
                  const std::function<void(std::size_t, std::string_view)>& visit) {
  if (keys.empty()) return;
  if (only_reads) {
    for (std::size_t index = 0; index < keys.size(); ++index)
      find(keys[index], [&](std::string_view body) { visit(index, body); });
    return;
  }
  // Whoever reads pasts block by block has appended only lower keys, which can wait.
  if (!pending_.empty() && pending_end_ >= keys.front()) write_pending();
  if (!runs_ || runs_->size() > runs_max + 1) {
    flush();
    merge_runs();
  }
  std::vector<std::int64_t> ids;
  for (const std::vector<Listed>& chunks : std::views::values(*runs_))
    for (auto chunk =
             std::ranges::lower_bound(chunks, keys.front().substr(0, listed_bytes), {}, &Listed::last_key);
         chunk != chunks.end() && chunk->first_key <= keys.back(); ++chunk)
      if (std::ranges::lower_bound(keys, chunk->first_key)->substr(0, listed_bytes) <= chunk->last_key)
        ids.push_back(chunk->id);
  read(ids, [&](std::string_view key, std::string_view body) {
    if (key < keys.front() || key > keys.back()) return;
    if (const auto found = std::ranges::lower_bound(keys, key); *found == key)
      visit(static_cast<std::size_t>(found - keys.begin()), body);
  });
}

void Chunks::rewrite(const std::string& which, const std::function<bool(LogEntry&)>& edit) {
  flush();
  std::map<std::int64_t, std::int64_t> runs;  // by chunk
  transaction_.query(
      fmt::format("SELECT id, run FROM _elek_key_log WHERE table_id = {} AND ({})", table_id_, which), {},
      [&](SqlRow row) { runs[row[0].integer()] = row[1].integer(); });
  LogEntry entry;
  for (const auto& [id, run] : runs) {
    std::vector<Pending> kept;
    Arena bytes;
    bool has_changed = false;
    read({&id, 1}, [&](std::string_view key, std::string_view body) {
      entry.read(body);
      entry.key = key;
      const bool stays = edit(entry);
      if (stays) add(entry, kept, bytes);
      has_changed = has_changed || !stays || kept.back().body != body;
    });
    if (!has_changed) continue;
    remove(fmt::format("id = {}", id));
    write(kept, run);
  }
}

void Chunks::remove(const std::string& which) {
  transaction_.execute(
      fmt::format("DELETE FROM _elek_key_log WHERE table_id = {} AND ({})", table_id_, which));
  runs_.reset();
}

bool Chunks::has(const std::string& which, std::int64_t more_than) {
  flush();
  return transaction_.integer(
             fmt::format("SELECT 1 FROM _elek_key_log WHERE table_id = {} AND ({}) LIMIT 1 OFFSET {}",
                         table_id_, which, more_than)) != 0;
}

}  // namespace elek::ledger

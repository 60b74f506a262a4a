#include "ledger/past/echoes.h"

#include <ranges>

#include <fmt/ranges.h>

#include "ledger/past/log_entry.h"
#include "types/packing.h"

namespace elek::ledger {

bool Echoes::add(RowPlace anchor, const Echo& echo) {
  constexpr int worth_a_page = 8;
  constexpr std::size_t page_bytes = 150;
  const std::int64_t shift = echo.other.line - anchor.line;
  std::uint64_t hash = 0;
  for (const std::int64_t part : {anchor.batch, echo.other.batch, shift})
    hash = (hash ^ static_cast<std::uint64_t>(part)) * 0x9e37'79b9'7f4a'7c15;
  tallies_.resize(4096);
  auto& [tallied, count] = tallies_[hash >> 52U];
  if (tallied != hash && --count > 0) return false;
  if (tallied != hash) std::tie(tallied, count) = std::pair(hash, 0);
  count = std::min(count + 1, 2 * worth_a_page);
  if (count < worth_a_page) return false;

  const Page page{anchor.batch, anchor.line / page_lines, echo.write, echo.other.batch, shift};
  const auto found =
      added_.size() * page_bytes < memory_ ? added_.try_emplace(page).first : added_.find(page);
  if (found != added_.end()) found->second.set(static_cast<std::size_t>(anchor.line % page_lines));
  return found != added_.end();
}

void Echoes::flush() {
  std::map<std::pair<std::int64_t, std::int64_t>, Buffer> rows;  // by write and batch
  for (const auto& [page, bits] : std::exchange(added_, {})) {
    Buffer& bytes = rows[{page[2], page[0]}];
    for (const std::int64_t number : {page[1], page[3], page[4]})
      append_packed(bytes, Value::exact(number), Storage::exact);
    std::array<char, page_lines / 8> packed{};
    for (std::size_t bit = 0; bit < bits.size(); ++bit)
      packed[bit / 8] = static_cast<char>(packed[bit / 8] | (bits[bit] ? 1 << (bit % 8) : 0));
    bytes.append({packed.data(), packed.size()});
    known_batches_.erase(page[0]);
  }
  for (const auto& [ids, bytes] : rows)
    transaction_.insert_row("_elek_echoes", {{"table_id", table_id_},
                                             {"write_id", ids.first},
                                             {"batch_id", ids.second},
                                             {"pages", Blob{compress(bytes.view()).view()}}});
}

void Echoes::preload(std::set<std::int64_t> batches) {
  flush();
  std::erase_if(batches, [&](std::int64_t id) { return !known_batches_.insert(id).second; });
  Buffer bytes;
  for (const auto some : std::views::chunk(batches, 5000))
    transaction_.query(
        fmt::format(
            "SELECT batch_id, write_id, pages FROM _elek_echoes WHERE table_id = {} AND batch_id IN ({})",
            table_id_, fmt::join(some, ",")),
        {}, [&](SqlRow row) {
          decompress(row[2].bytes(), bytes);
          for (const char* next = bytes.view().begin(); next != bytes.view().end(); next += page_lines / 8) {
            Bits& bits = known_[{row[0].integer(), read_number(next), row[1].integer(), read_number(next),
                                 read_number(next)}];
            for (std::size_t bit = 0; bit < bits.size(); ++bit)
              if (((next[bit / 8] >> (bit % 8)) & 1) != 0) bits.set(bit);
          }
        });
}

std::optional<Echo> Echoes::find(RowPlace anchor, std::int64_t before_write) {
  if (!known_batches_.contains(anchor.batch)) preload({anchor.batch});
  constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
  const std::int64_t number = anchor.line / page_lines;
  for (auto next = known_.lower_bound({anchor.batch, number, before_write, least, least});
       next != known_.begin();) {
    const auto& [page, bits] = *--next;
    if (page[0] != anchor.batch || page[1] != number) break;
    if (bits[static_cast<std::size_t>(anchor.line % page_lines)])
      return Echo{page[2], {page[3], anchor.line + page[4]}};
  }
  return std::nullopt;
}

std::set<std::int64_t> Echoes::anchors(const std::string& which) {
  flush();
  return transaction_.integers(
      fmt::format("SELECT DISTINCT batch_id FROM _elek_echoes WHERE table_id = {} AND {}", table_id_, which));
}

std::set<std::int64_t> Echoes::batches() {
  std::set<std::int64_t> ids = anchors("true");
  preload(ids);
  for (const Page& page : std::views::keys(known_)) ids.insert(page[3]);
  return ids;
}

}  // namespace elek::ledger

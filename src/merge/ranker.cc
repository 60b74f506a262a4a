#include "merge/ranker.h"

#include <algorithm>

#include "merge/sort/record.h"
#include "types/packing.h"

namespace elek {

void Ranker::rank(Buffer& block) {
  ranked_.clear();
  for_each_record(block.view(), [&](const Record& record) {
    Value hash;
    unpack(record.key().begin(), Storage::exact, hash);
    rank_ = record.key() == last_hash_ ? rank_ + 1 : first_rank_(hash.integer());
    last_hash_ = record.key();
    char* start = ranked_.room(record.size() + (2 * packed_overhead_max));
    char* row = start + sizeof(Record::Header);
    char* key_end = pack_exact(std::ranges::copy(record.key(), pack_exact(row, file_id_)).out, rank_);
    char* end = std::ranges::copy(record.row().substr(record.key().size()), key_end).out;
    Record::Header header = record.header;
    header.key_size = static_cast<std::uint32_t>(key_end - row);
    header.row_size = static_cast<std::uint32_t>(end - row);
    store(start, header);
    ranked_.grow_to(end);
  });
  std::swap(block, ranked_);
}

}  // namespace elek

#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "ledger/batches.h"

namespace elek::ledger {

// How far one file has come. All zero and empty for a file that the ledger does not know.
struct FilePosition {
  std::int64_t id = 0;
  std::string stamp;            // that the settled version had when it was last read
  std::int64_t settled_id = 0;  // its last batch that was committed or discarded
  std::string settled_digest;
  std::int64_t stopped_id = 0;  // a later batch that is held or halted
  std::string stopped_digest;
  bool partly_written = false;  // the stopped batch is halted
};

using FilePositions = std::unordered_map<std::string, FilePosition>;

FilePositions file_positions(LedgerPort& transaction, SourceId source_id);
// At least those of these names. The ledger may know many more, which have since been moved away.
FilePositions file_positions(LedgerPort& transaction, SourceId source_id,
                             std::span<const std::string_view> names);
// Of some sources, those that have a file with another stamp than the ledger's. Each comes with its files'
// stamps.
using FileStamps = std::map<std::string, std::string>;
std::set<SourceId> sources_with_news(LedgerPort& transaction, const std::map<SourceId, FileStamps>& listed);
FilePosition file_position(LedgerPort& transaction, SourceId source_id, const std::string& name);
// Each leaves only those that no file of the table has had.
void drop_known_names(LedgerPort& transaction, SourceId source_id, std::set<std::string>& names);
void drop_known_digests(LedgerPort& transaction, std::int64_t table_id, std::set<std::string>& digests);

// One of these files that another sender of the table has loaded, and that sender.
std::optional<std::pair<std::string, std::string>> find_file_of_another(LedgerPort& transaction,
                                                                        std::int64_t table_id,
                                                                        SourceId source_id,
                                                                        std::span<const std::string> names);

// Returns its id.
std::int64_t add_file(LedgerPort& transaction, SourceId source_id, const std::string& name);
// Gives a file and all its versions a new name. They keep their place in the order of arrival.
void move_file(LedgerPort& transaction, std::int64_t file_id, const std::string& from, const std::string& to,
               const std::string& stamp);
// Whether a file was ever read whose name starts so.
bool has_file_under(LedgerPort& transaction, SourceId source_id, const std::string& folder);
// Makes a committed batch the file's settled version.
void settle_file(LedgerPort& transaction, const Batch& batch, const std::string& stamp);
// Notes that the settled version was seen with this stamp, and so that no later one is held.
void confirm_unchanged(LedgerPort& transaction, const FilePosition& position, const std::string& stamp);

}  // namespace elek::ledger

#pragma once

#include "publish/exports/lake/files.h"
#include "publish/exports/lake/state.h"

namespace elek::lake::iceberg {

// False if the catalog's own collector must do that, as Nessie's branches have snapshots that it does not
// show.
bool may_remove_files(const Json& metadata);

// Once elek has more than twice `kept` snapshots, the ids of all but the newest `kept`. With `erases`, those
// of all earlier snapshots, whoever made them. One that a tag or branch names stays.
std::vector<std::int64_t> snapshots_to_expire(const Json& metadata, std::size_t kept, bool erases);

// The ids of all snapshots, which a change of the table leaves unreadable. Throws a usage Error if one has a
// tag.
std::vector<std::int64_t> snapshots_to_end(const Json& metadata, const std::string& table);

// Removes elek's files that no snapshot has, and no commit under way can get. `live` are the current data
// files.
void remove_unused_files(const Files& files, const Json& metadata, std::span<const DataFile> live);

// Such as one that was dropped, or renamed, and had this place.
bool has_files_of_another_table(const Files& files, const Json& metadata);

// Without a slash at its end.
std::string location_of(const Json& metadata);

}  // namespace elek::lake::iceberg

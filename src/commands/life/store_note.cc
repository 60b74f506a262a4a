#include "commands/life/store_note.h"

#include <fmt/format.h>

#include "base/io/output_file.h"
#include "base/text.h"
#include "commands/run.h"
#include "ledger/format.h"

namespace elek {
namespace {

namespace fs = std::filesystem;

fs::path note_for(const fs::path& file) {
  return file.parent_path() / own_folder_name / (file.filename().string() + ".store");
}

fs::path home_of(const fs::path& file) { return fs::weakly_canonical(fs::absolute(file).parent_path()); }

// A file goes by its path from the pipeline, so that the two can be moved or copied together.
std::string name_in_note(const fs::path& file, const StoreSettings& store) {
  const std::string place = place_of_store(store);
  return place.starts_with('/') ? fs::path(place).lexically_relative(home_of(file)).string() : place;
}

std::string read_note(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(note_for(file), ignored) ? File::open(note_for(file)).text(4 * kibibyte) : "";
}

}  // namespace

void warn_of_former_store(const fs::path& file, const StoreSettings& store, Session& session) try {
  const std::string noted = read_note(file);
  if (noted.empty() || noted == name_in_note(file, store)) return;
  const StoreSettings former{noted.contains("://") ? noted : (file.parent_path() / noted).string()};
  if (!store_exists(former) ||
      ledger::exists(*open_store(store, StoreAccess::read, session.resources)->read()))
    return;
  session.report.warn(
      fmt::format("the store {0} is new, and this pipeline has loaded into {1} before. Rows whose files are "
                  "gone, edits, undos and "
                  "who is forgotten are only there. To take them along, start with an empty {0} and run: "
                  "elek move {0} --store {1}",
                  shell_word(store.location.contains("://") ? place_of_store(store) : store.location),
                  shell_word(former.location)));
} catch (const Error& error) {
  if (error.kind() == ErrorKind::interrupted) throw;
}

void note_store(const fs::path& file, const StoreSettings& store) try {
  const std::string name = name_in_note(file, store);
  if (name == read_note(file)) return;
  make_own_folder(note_for(file).parent_path());
  write_file(note_for(file), name);
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the pipeline's folder may be read-only
}

}  // namespace elek

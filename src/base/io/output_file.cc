#include "base/io/output_file.h"

#include <fmt/format.h>
#include <unistd.h>
#include "base/error.h"
#include "base/resources.h"

namespace elek {

namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

fs::path draft_for(const fs::path& path) {
  // A rename would replace a device or a pipe rather than write to it.
  if (std::error_code code; is_there(path) && !fs::is_regular_file(path, code))
    throw Error(ErrorKind::usage, "this is no ordinary file, so elek cannot write it", {path.string()},
                "give the name of a new file");
  return path.parent_path() / fmt::format(".{}.{}", path.filename().string(), ::getpid());
}
}  // namespace

OutputFile::OutputFile(fs::path path, bool is_private)
    : path_(std::move(path)),
      draft_(draft_for(path_)),
      file_(File::create(draft_, path_.string(), is_private || is_there(path_) ? 0600 : 0666)) {
  if (std::error_code code; is_there(path_))
    fs::permissions(
        draft_,
        fs::status(path_, code).permissions() & ~(is_private ? fs::perms::others_all : fs::perms::none),
        code);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  fs::remove(draft_, ignored);
}

void OutputFile::write(std::string_view bytes) {
  pending_ += bytes;
  if (pending_.size() > mebibyte) flush();
}

void OutputFile::flush() {
  file_.write(written_, pending_);
  written_ += pending_.size();
  pending_.clear();
}

void OutputFile::finish() {
  flush();
  fs::rename(draft_, path_);
}

void make_own_folder(const fs::path& folder) {
  if (std::error_code ignored; !fs::create_directory(folder, ignored)) return;
  keep_from_others(folder);
  write_file(folder / ".gitignore", "*\n");
}

void write_file(const fs::path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.finish();
}

}  // namespace elek

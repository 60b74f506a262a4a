#include "commands/answers/shown_files.h"

#include <fstream>

#include "base/io/output_file.h"

namespace elek {
namespace {

std::filesystem::path list_of_shown(const Pipeline& pipeline) {
  return pipeline.folder / own_folder_name / "shown";
}

}  // namespace

std::set<std::filesystem::path> shown_files(const Pipeline& pipeline) {
  std::set<std::filesystem::path> paths;
  std::ifstream list(list_of_shown(pipeline));
  std::error_code ignored;
  for (std::string line; std::getline(list, line);)
    if (std::filesystem::is_regular_file(line, ignored)) paths.insert(line);
  return paths;
}

void note_shown_file(const Pipeline& pipeline, const std::filesystem::path& path) try {
  std::string text = std::filesystem::canonical(path).string() + '\n';
  for (const std::filesystem::path& earlier : shown_files(pipeline)) text += earlier.string() + '\n';
  make_own_folder(list_of_shown(pipeline).parent_path());
  write_file(list_of_shown(pipeline), text);
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the pipeline's folder may be read-only
}

}  // namespace elek

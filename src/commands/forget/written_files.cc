#include "commands/forget/written_files.h"

#include <fmt/format.h>

#include <fstream>

#include "base/io/output_file.h"
#include "base/text.h"
#include "commands/answers/shown_files.h"
#include "ledger/privacy/written.h"
#include "read/writer.h"
#include "read/xlsx/sheets.h"

namespace elek {
namespace {

namespace fs = std::filesystem;

void add_files_in(const fs::path& folder, std::set<fs::path>& paths) {
  std::error_code code;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, code), end; !code && entry != end;
       entry.increment(code))
    if (std::error_code ignored; entry->is_regular_file(ignored))
      paths.insert(fs::canonical(entry->path(), ignored));
}

std::string start_of(const fs::path& path, std::size_t size) {
  std::string text(size, '\0');
  std::ifstream file(path, std::ios::binary);
  text.resize(static_cast<std::size_t>(file.read(text.data(), std::ssize(text)).gcount()));
  return text;
}

std::string name_for_people(const fs::path& path) {
  std::error_code ignored;
  const std::string relative = fs::proximate(path, ignored);
  return relative.empty() || relative.starts_with("..") ? path.string() : relative;
}

void rewrite_page(const fs::path& path, std::string_view kind, const Run& run, ForgetFindings& findings) {
  std::ifstream file(path, std::ios::binary);
  if (std::error_code ignored; !file && fs::exists(path, ignored))
    return findings.leave(name_for_people(path),
                          "it cannot be read; make it readable or delete it, and forget again");
  std::string page;
  std::int64_t count = 0;
  bool is_style = false;
  for (std::string line; std::getline(file, line);) {
    is_style = line == "<style>" || (is_style && line != "</style>");
    // A postmortem shows some rejected records whole.
    const std::string rest = is_style ? line
                             : line.starts_with("- line ") && findings.mentions.may_be_in(line)
                                 ? "- (forgotten)"
                                 : findings.mentions.without(line);
    count += rest != line ? 1 : 0;
    page += rest + '\n';
  }
  findings.count(kind, name_for_people(path), count);
  if (count == 0 || run.dry_run) return;
  try {
    write_file(path, page);
  } catch (const Error&) {
    findings.leave(name_for_people(path),
                   "it cannot be written; make it writable or delete it, and forget again");
  }
}

bool has_a_line_of_theirs(const fs::path& path, const Mentions& mentions) {
  std::ifstream file(path, std::ios::binary);
  for (std::string line; std::getline(file, line);)
    if (mentions.has_a_name(line)) return true;
  return false;
}

bool is_an_export_of_theirs(const fs::path& path, const Mentions& mentions) try {
  const std::string ending = to_lower(path.extension().string());
  if (ending == ".xlsx")
    return has_cell_under(File::open(path), "_elek_id", std::bind_front(&Mentions::has_a_name, &mentions));
  return (ending == ".csv" || ending == ".jsonl" || ending == ".ndjson") &&
         start_of(path, 16).contains("_elek_id") && has_a_line_of_theirs(path, mentions);
} catch (const Error& error) {
  if (error.kind() == ErrorKind::interrupted) throw;
  return false;  // a workbook that cannot be read is none of elek's
}

void look_into_shown_files(const Run& run, ForgetFindings& findings) {
  for (const fs::path& path : shown_files(run.pipeline)) {
    if (ending_of(path.string()) == "parquet" || !findings.mentions.has_names()) {
      run.session.report.warn(fmt::format("elek show has written {}; delete it if it may have those rows",
                                          name_for_people(path)));
    } else if (has_a_line_of_theirs(path, findings.mentions)) {
      findings.leave(name_for_people(path), "delete it; elek show has written it");
    }
  }
}

void look_for_former_exports(LedgerPort& transaction, const Run& run, ForgetFindings& findings) {
  for (const auto& [destination, target, name] : former_exports(transaction, run.pipeline)) {
    if (!findings.targets.contains(target) &&
        std::ranges::none_of(run.pipeline.models, [&](const ModelDefinition& model) {
          return equal_ignoring_case(model.name, target);
        }))
      continue;
    const std::string place =
        fmt::format("the export of {} to {}, which the pipeline no longer has", name, destination);
    if (!destination.ends_with('/') || destination.contains("://")) {
      run.session.report.warn(place + ", may have those rows; remove it there, unless that is done");
    } else if (std::error_code ignored;
               fs::exists(run.pipeline.folder / destination / name, ignored) &&
               std::ranges::none_of(run.pipeline.exports, [&](const ExportSettings& each) {
                 return each.name == destination && std::ranges::contains(each.subjects, name);
               })) {
      findings.leave(place, "delete that folder");
    }
  }
}

}  // namespace

void erase_from_written_files(LedgerPort& transaction, const Run& run, ForgetFindings& findings) {
  std::set<fs::path> postmortems;
  add_files_in(run.pipeline.folder / "incidents", postmortems);
  std::erase_if(postmortems, [](const fs::path& path) { return path.extension() != ".md"; });
  for (const ledger::Written& written : ledger::read_written(transaction, ledger::Written::Kind::postmortem))
    if (std::error_code code; fs::is_regular_file(written.place, code))
      postmortems.insert(fs::canonical(written.place, code));
  for (const fs::path& path : postmortems) rewrite_page(path, "postmortem", run, findings);

  // The commands that write these only read the store, so they are known by how they start.
  std::set<fs::path> nearby;
  add_files_in(run.pipeline.folder, nearby);
  add_files_in(".", nearby);
  for (const fs::path& path : nearby) {
    const std::string ending = to_lower(path.extension().string());
    if (ending.starts_with(".htm") && start_of(path, 64 * kibibyte).contains(": elek report</title>"))
      rewrite_page(path, "report", run, findings);
    if (is_an_export_of_theirs(path, findings.mentions))
      findings.leave(name_for_people(path), "delete it, and export the quarantine again");
  }
  look_into_shown_files(run, findings);
  look_for_former_exports(transaction, run, findings);
}

}  // namespace elek

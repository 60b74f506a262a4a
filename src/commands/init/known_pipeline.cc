#include "commands/init/known_pipeline.h"

#include <fmt/format.h>

#include <ranges>

#include "base/io/file.h"
#include "base/text.h"
#include "base/unicode.h"
#include "commands/init/draft/draft_yaml.h"
#include "commands/init/files/sample_location.h"
#include "feeds/database/address.h"
#include "feeds/files/folders/file_pattern.h"
#include "read/text_cutter.h"

namespace elek {
namespace {

namespace fs = std::filesystem;

// Empty if it has none.
std::string text_at(const Setting& map, std::string_view key) {
  const Setting* found = map.shape() == Setting::Shape::map ? map.find(key) : nullptr;
  return found != nullptr && found->shape() == Setting::Shape::scalar ? found->text() : "";
}

std::string plain_path(const std::string& path) {
  return path.contains("://") ? path : fs::path(path).lexically_normal().string();
}

// With its variables filled in, if they are set.
std::string files_of(const Setting& source) {
  Setting expanded = source;
  expanded.expand_variables();
  try {
    return plain_path(text_at(expanded, "files"));
  } catch (const Error&) {
    return text_at(source, "files");
  }
}

// "orders" may be public.orders.
bool name_one_relation(const std::string& written, const std::string& relation) {
  const std::vector<std::string> own = database::name_parts(written);
  const std::vector<std::string> theirs = database::name_parts(relation);
  return std::ranges::equal(own, theirs, equal_ignoring_case) ||
         (own.size() == 1 && theirs.front() == "public" && equal_ignoring_case(own[0], theirs.back()));
}

std::size_t offset_of(std::string_view text, const Place& place) {
  std::size_t offset = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  for (std::int64_t line = 1; line < place.line; ++line) offset = text.find('\n', offset) + 1;
  return offset + static_cast<std::size_t>(place.column) - 1;
}

// The end of the last line that is indented at least so far, in the block that has this offset.
std::size_t end_of_block(std::string_view text, std::size_t offset, std::size_t indent) {
  std::size_t end = std::min(text.find('\n', offset), text.size());
  for (std::size_t start = end + 1; start < text.size();) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    const bool is_blank = trim(line).empty();
    if (!is_blank && line.find_first_not_of(' ') >= indent) {
      end = start + line.size();
    } else if (!is_blank && !trim(line).starts_with('#')) {
      break;
    }
    start += line.size() + 1;
  }
  return std::min(end + 1, text.size());
}

// `yaml` is indented by two.
std::string indented(const std::string& yaml, std::size_t indent, std::string_view line_end) {
  std::string lines;
  for (const std::string_view line : split(yaml, '\n'))
    if (!line.empty()) lines += fmt::format("{:{}}{}{}", "", indent, line.substr(2), line_end);
  return lines;
}

}  // namespace

KnownPipeline::KnownPipeline(fs::path file) : file_(std::move(file)) {
  if (std::error_code ignored; !fs::exists(file_, ignored))
    throw Error(ErrorKind::usage, "there is no pipeline to add to", {file_.string()},
                "leave out --add, or name it with -f");
  document_ = read_yaml(file_);
  text_ = File::open(file_).text();
}

std::span<const Setting> KnownPipeline::tables() const {
  const Setting* tables = document_.find("tables");
  return tables != nullptr ? tables->entries() : std::span<const Setting>();
}

bool KnownPipeline::has_name(const std::string& name) const {
  if (file_.empty()) return false;
  const auto has_it = [&](const Setting& entry) {
    return equal_ignoring_case(entry.name(), name) || equal_ignoring_case(text_at(entry, "into"), name);
  };
  const Setting* models = document_.find("models");
  std::error_code ignored;
  return std::ranges::any_of(tables(), has_it) ||
         (models != nullptr && std::ranges::any_of(models->entries(), has_it)) ||
         fs::exists(
             fs::symlink_status(file_.parent_path() / Draft{.samples = {name}}.contract_file(), ignored));
}

std::optional<std::string> KnownPipeline::table_where(const std::function<bool(const Setting&)>& test) const {
  for (const Setting& table : tables())
    if (const Setting* source = table.find("source"); source != nullptr && test(*source)) return table.name();
  return std::nullopt;
}

std::optional<std::string> KnownPipeline::table_of_files(const Samples& samples) const {
  return table_where([&](const Setting& source) {
    // One file may feed several tables, with another part of it for each.
    if (text_at(source, "root") != samples.options.root ||
        text_at(source, "sheet") != samples.options.sheet || text_at(source, "unnest") != samples.unnest)
      return false;
    const std::string members = text_at(source, "members");
    const std::string files = files_of(source);
    const auto pattern = FilePattern::compile(members.empty() ? files : files + "/**/" + members);
    return files == samples.pattern ||
           (pattern && std::ranges::any_of(samples.names, [&](const std::string& name) {
              return pattern->match(name) ||
                     pattern->match(fs::absolute(file_.parent_path() / name).lexically_normal().string());
            }));
  });
}

std::optional<std::string> KnownPipeline::table_of_relation(const std::string& url,
                                                            const std::string& relation) const {
  return table_where([&](const Setting& source) {
    const Setting* database = source.find("database");
    if (database == nullptr || text_at(*database, "table").empty()) return false;
    const std::string own = text_at(*database, "url");
    const auto name_of = [](const std::string& address) {
      return plain_path(database::Address::parse(address, "", {}).name);
    };
    return name_one_relation(text_at(*database, "table"), relation) &&
           (own.contains("${") || name_of(own) == name_of(url));
  });
}

std::optional<std::string> KnownPipeline::table_of_stream(const std::string& command,
                                                          const std::string& stream) const {
  return table_where([&](const Setting& source) {
    const Setting* tap = source.find("tap");
    if (tap == nullptr || tap->find("command") == nullptr || text_at(*tap, "stream") != stream) return false;
    return tap->at("command").json().contains("${") ||
           tap->at("command").texts() == parse_yaml(command, "--tap").texts();
  });
}

Draft KnownPipeline::outline_of(const std::string& table) const {
  Setting settings = document_.at("tables").at(table);
  settings.expand_variables();
  const Setting& file = settings.at("contract");
  const Contract contract = read_contract(file_.parent_path() / file.text());
  const Setting& source = settings.at("source");
  Setting names(Setting::Shape::map, source.place());
  if (const Setting* columns = source.find("columns")) names.add(*columns);
  const Input input = read_input(contract.table(table, file.place()), names, {Setting::Shape::map, {}});
  Draft outline{.samples = {table}};
  for (const auto [field, labels] : std::views::zip(input.sent.fields, input.labels))
    outline.properties.push_back({field.column, labels});
  return outline;
}

void KnownPipeline::refuse_overlap(const Samples& samples) const {
  const auto pattern = FilePattern::compile(samples.pattern);
  if (!pattern) return;
  const fs::path folder = file_.parent_path();
  const auto other = table_where([&](const Setting& source) {
    const std::string files = files_of(source);
    if (files.empty() || files == samples.pattern || files.contains("://") || files.contains("${"))
      return false;
    const auto own = FilePattern::compile(files);
    // Samples that it reads too are for another part of them.
    if (!own || own->match(samples.names[0])) return false;
    try {
      return std::ranges::any_of(
          NamedFiles({(folder / files).string()}).names(), [&](const std::string& file) {
            return pattern
                ->match(fs::path(files).is_absolute() ? file : as_seen_from(folder, fs::relative(file)))
                .has_value();
          });
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      return false;  // it has no files now
    }
  });
  if (other)
    throw Error(
        ErrorKind::usage,
        fmt::format("the pattern {} would also take the files of {}", printable(samples.pattern), *other), {},
        "give each table's files a folder or a prefix of their own");
}

std::string KnownPipeline::text_with(const std::vector<Draft>& drafts) const {
  std::string yaml;
  for (const Draft& draft : drafts) yaml += table_yaml(draft);
  const Setting added = parse_yaml(yaml, "the drafted pipeline");
  const std::string_view line_end = text_.contains("\r\n") ? "\r\n" : "\n";
  std::string text = text_.ends_with('\n') ? text_ : text_ + std::string(line_end);
  const Setting* map = document_.find("tables");
  if (map == nullptr) {
    const auto empty = std::ranges::find(document_.entries(), "tables", &Setting::name);
    if (empty == document_.entries().end()) text += fmt::format("tables:{}", line_end);
    const std::size_t at = empty == document_.entries().end()
                               ? text.size()
                               : end_of_block(text, offset_of(text, empty->name_place()), 1);
    text.insert(at, indented(yaml, 2, line_end));
  } else if (const std::size_t start = offset_of(text, map->place()); text.substr(start).starts_with('{')) {
    const std::string json = added.json();
    const std::string gap = text.substr(start + 1, text.find_first_not_of(" \t\r\n", start + 1) - start - 1);
    text.insert(start + 1, fmt::format("{}{}{}", gap, json.substr(1, json.size() - 2),
                                       tables().empty() ? ""
                                       : gap.empty()    ? ", "
                                                        : ","));
  } else {
    const auto indent = static_cast<std::size_t>(tables().front().name_place().column) - 1;
    text.insert(end_of_block(text, offset_of(text, tables().back().name_place()), indent),
                indented(yaml, indent, line_end));
  }
  if (!has_only_gained(text, added))
    throw Error(ErrorKind::usage, "init cannot add to a file that is laid out like this", {file_.string()},
                "draft with -f into another file, and copy the table over");
  return text;
}

bool KnownPipeline::has_only_gained(const std::string& text, const Setting& added) const {
  const auto entries_of = [](const Setting& document) {
    std::map<std::string, std::string> entries;
    for (const Setting& entry : document.entries())
      if (entry.name() != "tables") entries[entry.name()] = entry.json();
    if (const Setting* tables = document.find("tables"))
      for (const Setting& table : tables->entries()) entries["tables." + table.name()] = table.json();
    return entries;
  };
  auto wanted = entries_of(document_);
  for (const Setting& table : added.entries()) wanted["tables." + table.name()] = table.json();
  try {
    return entries_of(parse_yaml(text, file_.string())) == wanted;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace elek

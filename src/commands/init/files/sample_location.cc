#include "commands/init/files/sample_location.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <ranges>
#include <set>

#include "base/security/secrets.h"
#include "base/text.h"
#include "base/unicode.h"
#include "commands/init/draft/draft_yaml.h"
#include "commands/init/files/pattern.h"
#include "feeds/files/folders/remote/web_address.h"
#include "spec/formats/positions.h"

namespace elek {

namespace fs = std::filesystem;

std::string as_seen_from(const fs::path& folder, const std::string& file) {
  if (file.contains("://") || fs::path(file).is_absolute()) return file;
  return fs::absolute(file).lexically_normal().lexically_relative(
      fs::absolute(folder / ".").lexically_normal());
}

namespace {

// Patterns for the files of one table, and for the members of those that are archives.
class SamplePatterns {
 public:
  SamplePatterns(const Samples& group, fs::path folder, Numbering numbering)
      : argument(group.named->argument_of(group.files[0])),
        url(Url::parse(argument).value_or(Url{})),
        all_(*group.named),
        folder_(std::move(folder)) {
    std::vector<std::string> outer_names;
    std::vector<std::string> member_names;
    for (const std::string& file : group.files) {
      const auto [outer_name, member] = parts_of(file);
      outer_names.push_back(outer_name);
      if (!member.empty()) member_names.push_back(member);
      if (member.empty() != parts_of(group.files[0]).second.empty() ||
          (is_web() && all_.argument_of(file) != argument))
        throw Error(ErrorKind::usage, "one table cannot read both this and " + printable(group.files[0]),
                    {file},
                    is_web() ? "name one address, or one with {date} and --since" : "unpack the archive");
    }
    files = is_web() ? public_web_address(url, "") : pattern_for(outer_names, numbering);
    if (!member_names.empty()) members = pattern_for(member_names, numbering);
    files_ = FilePattern::compile(files);
    members_ = FilePattern::compile(members.contains('/') ? members : "**/" + members);
  }

  [[nodiscard]] bool is_web() const { return url.scheme.starts_with("http"); }

  [[nodiscard]] std::optional<FilePattern::Match> match(const std::string& file) const {
    const auto [outer_name, member] = parts_of(file);
    std::optional<FilePattern::Match> outer;
    if (is_web() && all_.argument_of(file) == argument) outer.emplace();
    if (!is_web() && files_) outer = files_->match(outer_name);
    if (!outer || members.empty()) return outer;
    const auto inner = members_ ? members_->match(member) : std::nullopt;
    return inner && !inner->date ? outer : inner;
  }

  [[nodiscard]] bool takes(const std::string& name) const { return files_ && files_->match(name); }

  const std::string argument;
  const Url url;
  std::string files;
  std::string members;

 private:
  [[nodiscard]] std::pair<std::string, std::string> parts_of(const std::string& file) const {
    const std::string archive = all_.archive_of(file);
    const std::string name = all_.without_sheet(file);
    if (archive.empty()) return {as_seen_from(folder_, name), ""};
    return {as_seen_from(folder_, archive), name.substr(archive.size() + 1)};
  }

  const NamedFiles& all_;
  fs::path folder_;
  std::expected<FilePattern, std::string> files_;
  std::expected<FilePattern, std::string> members_;
};

struct OtherFiles {
  std::optional<NamedFiles> files;
  std::vector<std::string> names;
};

// Files on this machine that the pattern takes besides the samples.
OtherFiles other_files(const Samples& group, const SamplePatterns& patterns, const fs::path& folder) {
  OtherFiles others;
  if (patterns.files.contains("://") || !patterns.members.empty()) return others;
  try {
    others.files.emplace(std::vector{(folder / patterns.files).lexically_normal().string()});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    return others;  // the trial says what is wrong
  }
  std::set<fs::path> samples;
  for (const std::string& file : group.named->names())
    samples.insert(fs::absolute(group.named->without_sheet(file)).lexically_normal());
  for (const std::string& file : others.files->names())
    if (!samples.contains(fs::absolute(file).lexically_normal())) others.names.push_back(file);
  return others;
}

// A secret is never written: it becomes a variable, unless it was given as one.
std::string without_secret(const Setting& given) {
  const bool is_plain = names_a_secret(given.name()) && !given.spelling().contains("${");
  return yaml_text(is_plain ? variable_for(given.name()) : given.spelling());
}

// A key that was given as its text becomes a variable.
std::string key_files_yaml(const Setting& given, const fs::path& folder) {
  std::vector<std::string> keys;
  for (const Setting& key : given.items())
    keys.push_back(key.spelling().contains("${")           ? yaml_text(key.spelling())
                   : key.text().contains("-----BEGIN PGP") ? yaml_text(variable_for(given.name()))
                                                           : yaml_setting(as_seen_from(folder, key.text())));
  return keys.size() == 1 ? keys[0] : fmt::format("[{}]", fmt::join(keys, ", "));
}

std::string location_yaml(const SamplePatterns& patterns, const Setting& given, const fs::path& folder) {
  const Url& url = patterns.url;
  std::string files = yaml_setting(patterns.files);
  if (patterns.is_web()) files = yaml_text(web_address_with_variables(url));
  if (url.scheme == "sftp")
    files = yaml_setting(replace_all(patterns.files, "sftp://", "sftp://" + url.user + '@'));
  std::string yaml = fmt::format("      files: {}\n", files);
  const auto add = [&](std::string_view key, const std::string& value) {
    yaml += fmt::format("      {}: {}\n", key, value);
  };
  if (!patterns.members.empty()) add("members", yaml_setting(patterns.members));
  if (!url.password.empty() && given.find("password") == nullptr) add("password", "${PASSWORD}");
  for (const Setting& entry : given.entries()) {
    const std::string& key = entry.name();
    if (key == "since" || key == "pages" || key == "timeout" || key == "max_size" || key == "password" ||
        key == "ssh_passphrase" || key == "next_page" || key == "pgp_passphrase")
      add(key, without_secret(entry));
    if (key == "ssh_key" || key == "known_hosts") add(key, yaml_setting(as_seen_from(folder, entry.text())));
    if (key == "pgp_key" || key == "pgp_signer") add(key, key_files_yaml(entry, folder));
    if (key == "positions") {
      yaml += "      positions:\n";
      for (const Position& field : read_positions(given))
        add("  " + yaml_text(field.name), fmt::format("{}-{}", field.start + 1, field.end));
    }
    if (key != "headers") continue;
    yaml += "      headers:\n";
    for (const Setting& header : entry.entries())
      add("  " + yaml_text(header.name()), without_secret(header));
  }
  return yaml;
}

}  // namespace

void locate_samples(Samples& group, const Setting& given, const fs::path& folder,
                    const std::function<bool(const NamedFiles&, const std::string&)>& is_alike) {
  // table_1.csv and table_2.csv may be two tables.
  const SamplePatterns wide(group, folder, Numbering::varies);
  const bool is_too_wide = std::ranges::any_of(group.named->names(), [&](const std::string& file) {
    return wide.match(file).has_value() != std::ranges::contains(group.files, file);
  });
  const auto others = other_files(group, wide, folder);
  const bool takes_another_table =
      std::ranges::any_of(std::views::take(others.names, 20),
                          [&](const std::string& file) { return !is_alike(*others.files, file); });
  const SamplePatterns patterns(group, folder,
                                is_too_wide || takes_another_table ? Numbering::stays : Numbering::varies);
  std::ranges::copy_if(others.names, std::back_inserter(group.others),
                       [&](const std::string& file) { return patterns.takes(as_seen_from(folder, file)); });
  group.pattern = patterns.files + (patterns.members.empty() ? "" : '/' + patterns.members);
  std::set<std::tuple<Micros, std::string, std::string>> arrivals;
  std::set<Micros> dates;
  for (const std::string& file : group.named->names()) {
    const auto match = patterns.match(file);
    if (!match && std::ranges::contains(group.files, file))
      throw Error(ErrorKind::usage, "a pipeline would pass over this file, as it does over hidden ones",
                  {file}, "rename it");
    if (match && !std::ranges::contains(group.files, file))
      throw Error(
          ErrorKind::usage,
          fmt::format("no pattern of names tells {} from the samples with other columns", printable(file)),
          {}, "give each table's files a folder or a prefix of their own");
    if (match && match->date && match->date->end - match->date->start < day) group.are_hourly = true;
    if (match)
      arrivals.emplace(*dates.insert(match->date ? match->date->start : 0).first, as_seen_from(folder, file),
                       file);
  }
  group.files.clear();
  for (const auto& [date, name, file] : arrivals) {
    group.names.push_back(name);
    group.files.push_back(file);
  }
  const auto form_of = [](const std::string& name) {
    std::string form;
    for (const std::string_view part : split(name, '/')) form += without_numbering(std::string(part));
    std::erase_if(form, [](char c) { return std::string_view(" _-.").contains(c); });
    return form;
  };
  group.are_a_series = (!group.dated() || dates.size() == arrivals.size()) &&
                       std::ranges::all_of(group.names, [&](const std::string& name) {
                         return form_of(name) == form_of(group.names[0]);
                       });
  group.has_one_file_a_date =
      group.dated() && (dates.size() == arrivals.size() || (patterns.is_web() && patterns.members.empty()));

  group.location = location_yaml(patterns, given, folder);
  static const RE2 variable(R"([^$]\$\{(\w+)\})");
  absl::string_view rest = group.location;
  for (std::string name; RE2::FindAndConsume(&rest, variable, &name);)
    if (std::getenv(name.c_str()) == nullptr) group.variables.push_back(name);
}

}  // namespace elek

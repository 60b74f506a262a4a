// The list of sources.
#include "feeds/sources.h"

#include <fmt/format.h>
#include <ranges>
#include "base/text.h"
#include "feeds/database/database_source.h"
#include "feeds/files/file_source.h"
#include "feeds/kafka/topic_source.h"
#include "feeds/tap/tap_source.h"

namespace elek {
namespace {

struct SourceKind {
  std::string_view keys;      // the first is the one that picks it
  std::string_view refusals;  // of the keys that say how to read a file
  const char* what;
  decltype(&read_file_source) read;
  UsualPolicy policy;
};

constexpr std::string_view of_formats =
    "format encoding delimiter root sheet header totals avro_schema positions";

// The last is taken if none is picked.
constexpr std::array source_kinds{
    SourceKind{"kafka", "delimiter root sheet header totals positions", "a topic", read_topic_source,
               policy_of_topics},
    SourceKind{"tap", of_formats, "a tap", read_tap_source, policy_of_taps},
    SourceKind{"database lookback", of_formats, "a database", read_database_source, policy_of_databases},
    SourceKind{"files lookback settle manifest manifest_counts members headers since password ssh_key "
               "ssh_passphrase known_hosts timeout max_size pages next_page pgp_key pgp_passphrase "
               "pgp_signer",
               "", "files", read_file_source, policy_of_files},
};

bool is_picked_by(const SourceKind& kind, const Setting& source) {
  return source.find(split(kind.keys, ' ')[0]) != nullptr;
}

const SourceKind& kind_of(const Setting& source) {
  return *std::find_if(source_kinds.begin(), source_kinds.end() - 1,
                       [&](const SourceKind& kind) { return is_picked_by(kind, source); });
}

std::vector<std::string_view> keys_refused_by(const SourceKind& own) {
  std::vector<std::string_view> keys = split(own.refusals, ' ');
  const std::vector<std::string_view> taken = split(own.keys, ' ');
  for (const SourceKind& other : source_kinds)
    std::ranges::copy_if(split(other.keys, ' '), std::back_inserter(keys),
                         [&](std::string_view key) { return !std::ranges::contains(taken, key); });
  return keys;
}

void fit_defaults(const Setting& source, Setting& defaults) {
  const bool has_a_kind =
      std::ranges::any_of(source_kinds, [&](const SourceKind& kind) { return is_picked_by(kind, source); });
  const SourceKind& own = kind_of(has_a_kind ? source : defaults);
  for (const std::string_view key : keys_refused_by(own)) defaults.erase(key);
  if (const Setting* database = source.find("database");
      database != nullptr && database->find("cursor") == nullptr)
    defaults.erase("lookback");
}

MergePolicy usual_policy(const Setting& source, bool has_key) {
  return kind_of(source).policy(source, has_key);
}

}  // namespace

SourceRules source_rules() { return {usual_policy, fit_defaults}; }

bool has_a_place(const Setting& source) {
  const Setting* database = source.find("database");
  return database != nullptr ? database->find("url") != nullptr
                             : std::ranges::any_of(source_kinds, [&](const SourceKind& kind) {
                                 return is_picked_by(kind, source);
                               });
}

void read_source(const std::filesystem::path& folder, TableSettings& settings,
                 std::vector<std::string>& warnings) {
  const Setting& table = settings.entry.value();
  const Setting& source = table.at("source");
  std::vector<std::string_view> keys{"every", "optional", "replace"};
  for (const SourceKind& kind : std::views::reverse(source_kinds))
    std::ranges::copy_if(split(kind.keys, ' '), std::back_inserter(keys),
                         [&](std::string_view key) { return !std::ranges::contains(keys, key); });
  keys.insert(keys.end(), input_keys().begin(), input_keys().end());
  source.allow_only(keys);
  const SourceKind& own = kind_of(source);
  for (const std::string_view key : keys_refused_by(own))
    if (const Setting* found = source.find(key))
      found->fail_at_name(
          fmt::format(
              "{} is for {}, and this source is {}", key,
              key == "kafka" || key == "database" || key == "tap" ? "another kind of source" : "files",
              own.what),
          "remove one of them");
  settings.source = own.read(table, folder, settings, warnings);
  const Source::About about = settings.source->about();
  settings.input.shaping.require_batches(about.dated, about.kind == BatchKind::file);
}

}  // namespace elek

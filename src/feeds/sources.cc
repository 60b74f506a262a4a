// The list of sources.
#include "feeds/sources.h"

#include <ranges>
#include "base/text.h"
#include "feeds/database/database_source.h"
#include "feeds/files/file_source.h"
#include "feeds/kafka/topic_source.h"
#include "feeds/tap/tap_source.h"

namespace elek {
namespace {

struct SourceKind {
  std::string_view keys;  // the first is the one that picks it
  const char* what;
  decltype(&read_file_source) read;
  UsualPolicy policy;
};

// The last is taken if none is picked.
constexpr std::array source_kinds{
    SourceKind{"kafka", "a topic", read_topic_source, policy_of_topics},
    SourceKind{"tap", "a tap", read_tap_source, policy_of_taps},
    SourceKind{"database lookback", "a database", read_database_source, policy_of_databases},
    SourceKind{"files lookback settle manifest manifest_counts members headers since password ssh_key "
               "ssh_passphrase known_hosts timeout max_size pages next_page pgp_key pgp_passphrase "
               "pgp_signer",
               "files", read_file_source, policy_of_files},
};

const SourceKind& kind_of(const Setting& source) {
  return *std::find_if(source_kinds.begin(), source_kinds.end() - 1, [&](const SourceKind& kind) {
    return source.find(split(kind.keys, ' ')[0]) != nullptr;
  });
}

}  // namespace

MergePolicy usual_policy(const Setting& source, bool has_key) {
  return kind_of(source).policy(source, has_key);
}

void read_source(const Setting& table, const std::filesystem::path& folder, TableSettings& settings,
                 std::vector<std::string>& warnings) {
  const Setting& source = table.at("source");
  std::vector<std::string_view> keys;
  for (const SourceKind& kind : std::views::reverse(source_kinds))
    std::ranges::copy_if(split(kind.keys, ' '), std::back_inserter(keys),
                         [&](std::string_view key) { return !std::ranges::contains(keys, key); });
  keys.insert(keys.end(), input_keys().begin(), input_keys().end());
  source.allow_only(keys);
  const SourceKind& own = kind_of(source);
  for (const SourceKind& other : source_kinds)
    if (&other != &own)
      for (const std::string_view key : split(other.keys, ' '))
        if (!std::ranges::contains(split(own.keys, ' '), key)) refuse_keys(source, key, own.what);
  settings.source = own.read(table, folder, settings, warnings);
  const Source::About about = settings.source->about();
  settings.input.shaping.require_batches(about.dated, about.kind == BatchKind::file);
}

}  // namespace elek

#include "infer/draft.h"

#include <fmt/format.h>
#include "base/text.h"
#include "infer/profile.h"
#include "pipeline/input.h"
#include "sieve/totals_row.h"

namespace elek {

namespace {

std::vector<Profile> profile_samples(const Samples& samples, const Input& given, const Resources& resources) {
  std::vector<std::vector<std::string>> labels;
  TableContract numeric;  // by which a row of totals is known, before any type is
  for (const std::string& column : samples.columns) {
    labels.push_back({column});
    numeric.fields.push_back({.column = {column, {Kind::real}}});
  }
  const ColumnNames names(labels);
  std::vector<Profile> profiles(labels.size(), Profile(given.spelling));
  for (const std::string& file : samples.files) {
    scan_sample(file, names, given.read, resources, [&](const Chunk& chunk) {
      std::vector<bool> skipped(chunk.rows());
      for (const Chunk::Malformed& record : chunk.malformed) skipped[record.row] = true;
      if (chunk.may_end_in_totals && !given.spelling.load_totals &&
          is_totals_row(chunk, chunk.rows() - 1, numeric))
        skipped.back() = true;
      for (std::size_t column = 0; column < profiles.size(); ++column)
        for (std::size_t row = 0; row < chunk.rows(); ++row)
          if (!skipped[row]) profiles[column].add(chunk.columns[column], row);
    });
    if (std::ranges::any_of(profiles, &Profile::garbled))
      throw Error(ErrorKind::usage, "it is not UTF-8", {file}, "give --encoding, such as windows-1252");
  }
  return profiles;
}

std::ptrdiff_t typed_columns(const std::vector<Profile>& profiles, const SieveOptions& options) {
  return std::ranges::count_if(
      profiles, [&](const Profile& profile) { return profile.type(options).kind != Kind::text; });
}

// Takes the one of two readings that gives more columns a type. If they do equally well, neither is taken.
template <typename T>
void settle(const std::vector<Profile>& profiles, SieveOptions& options, T SieveOptions::* setting,
            const std::string& key, std::array<std::pair<T, const char*>, 2> readings, Draft& draft) {
  if (options.*setting != T::undeclared) return;
  std::array tried{options, options};
  for (std::size_t index = 0; index < 2; ++index) tried[index].*setting = readings[index].first;
  const std::array typed{typed_columns(profiles, tried[0]), typed_columns(profiles, tried[1])};
  const std::size_t best = typed[1] > typed[0] ? 1 : 0;
  const bool needed = typed[best] > typed_columns(profiles, options) ||
                      std::ranges::any_of(profiles, [&](const Profile& profile) {
                        return profile.type(tried[best]) != profile.type(options);
                      });
  if (typed[0] != typed[1] && (needed || best == 1)) {
    options = tried[best];
    draft.source[key] = {readings[best].second};
    return;
  }
  for (std::size_t column = 0; column < profiles.size(); ++column)
    if (profiles[column].type(options).kind == Kind::text &&
        profiles[column].type(tried[best]).kind != Kind::text)
      draft.properties[column].remark = fmt::format(
          "kept as text, since its values have two readings; --{} would decide", replace_all(key, "_", "-"));
}

// A marker means null only if no column of text has it: NA is also Namibia.
void find_null_markers(const std::vector<Profile>& profiles, SieveOptions& options, Draft& draft) {
  SieveOptions lenient = options;
  lenient.null_values.insert(lenient.null_values.end(), Profile::null_markers.begin(),
                             Profile::null_markers.end());
  std::set<std::string> markers;
  for (const Profile& profile : profiles) markers.insert(profile.markers().begin(), profile.markers().end());
  for (const Profile& profile : profiles)
    if (profile.type(lenient).kind == Kind::text)
      std::erase_if(markers, [&](const std::string& marker) { return profile.markers().contains(marker); });
  for (const std::string& marker : markers) {
    options.null_values.push_back(marker);
    draft.source["null_values"].push_back(marker);
  }
}
}  // namespace

Draft draft_table(Samples samples, const Setting& given, Session& session) {
  const Input input = read_input({}, given, given);
  const std::vector<Profile> profiles = profile_samples(samples, input, session.resources);
  Draft draft{.samples = std::move(samples), .properties = std::vector<Draft::Property>(profiles.size())};
  for (const Setting& entry : given.entries()) draft.source[entry.name()] = entry.texts();

  SieveOptions options = input.spelling;
  options.null_values.assign(Profile::null_markers.begin(), Profile::null_markers.end());
  settle<DecimalMark>(profiles, options, &SieveOptions::decimal_mark, "decimal_mark",
                      {{{DecimalMark::point, "."}, {DecimalMark::comma, ","}}}, draft);
  settle<DateOrder>(profiles, options, &SieveOptions::date_order, "date_order",
                    {{{DateOrder::day_first, "dmy"}, {DateOrder::month_first, "mdy"}}}, draft);
  options.null_values = input.spelling.null_values;
  find_null_markers(profiles, options, draft);

  for (std::size_t index = 0; index < profiles.size(); ++index) {
    Draft::Property& property = draft.properties[index];
    property.column = {draft.samples.columns[index], profiles[index].type(options)};
    property.required = !profiles[index].has_nulls(options);
    property.is_array = profiles[index].has_arrays();
    if (property.column.type.kind == Kind::text && property.remark.empty())
      property.words = profiles[index].words();
  }
  return draft;
}

}  // namespace elek

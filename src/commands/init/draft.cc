#include "commands/init/draft.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>
#include <ranges>
#include "base/text.h"
#include "base/unicode.h"
#include "commands/check/check_files.h"
#include "commands/init/pattern.h"
#include "commands/init/profile.h"
#include "commands/init/stray_rows.h"
#include "judge/closing_rows.h"
#include "spec/input.h"

namespace elek {

namespace {

Flattener flattener_for(const Samples& samples) {
  Flattener::Plan plan{.labels = labels_of(samples.columns), .unnest = samples.unnest};
  for (std::size_t column = 0; column < samples.columns.size(); ++column)
    if (!samples.columns[column].path.empty())
      plan.aliases.emplace_back(column, samples.columns[column].path);
  return Flattener(plan);
}

std::vector<bool> rows_that_are_no_data(Chunk& chunk, const TableContract& numeric,
                                        const SpellingOptions& given, StrayRows& strays) {
  std::vector<bool> skipped(chunk.rows());
  for (const Chunk::Malformed& record : chunk.malformed) skipped[record.row] = true;
  for (const ClosingRow closing : find_closing_rows(chunk, numeric))
    skipped[closing.row] = skipped[closing.row] || !given.load_totals;
  for (std::size_t row = 0; row < chunk.rows(); ++row)
    skipped[row] = skipped[row] ||
                   strays.sets_aside(
                       chunk, row, chunk.may_end_in_totals && row + 1 == chunk.rows() && !given.load_totals);
  return skipped;
}

std::vector<ColumnProfile> profile_samples(Draft& draft, const SpellingOptions& given,
                                           const Resources& resources) {
  const Samples& samples = draft.samples;
  TableContract numeric;  // by which a row of totals is known, before any type is
  for (const SampleColumn& column : samples.columns)
    numeric.fields.push_back({.column = {column.name, {Kind::real}}});
  const Flattener flattener = flattener_for(samples);
  std::vector<ColumnProfile> profiles(samples.columns.size(), ColumnProfile(given));
  std::vector<std::optional<Micros>> earliest(profiles.size());
  for (const std::string& file : samples.files) {
    StrayRows strays;
    scan_sample(*samples.named, file, flattener.names(), samples.options, resources, [&](Chunk& chunk) {
      Flattener::Findings unused;
      flattener.flatten(chunk, unused);
      const std::vector<bool> skipped = rows_that_are_no_data(chunk, numeric, given, strays);
      for (std::size_t column = 0; column < profiles.size(); ++column)
        for (std::size_t row = 0; row < chunk.rows(); ++row)
          if (!skipped[row]) profiles[column].add(chunk.columns[column], row);
      if (chunk.is_of_a_sheet && std::ranges::any_of(profiles, &ColumnProfile::garbled))
        throw Error(ErrorKind::usage, "it is not UTF-8 text", {file},
                    "give --encoding, such as windows-1252");
    });
    for (const auto& [line, what] : strays.settle(profiles, given)) {
      draft.doubts.push_back(fmt::format(
          "{}:{} seems to be {}; the contract is drafted without it, so see that it does not load",
          printable(file), line, what));
      for (Draft::Property& property : draft.properties) ++property.strays;
    }
    for (const auto [profile, property, before] : std::views::zip(profiles, draft.properties, earliest)) {
      const std::optional<Micros> now = profile.take_earliest();
      property.moves_on = now > before && (property.moves_on || &file == samples.files.data());
      before = now;
    }
  }
  return profiles;
}

std::ptrdiff_t typed_columns(const std::vector<ColumnProfile>& profiles, const SpellingOptions& options) {
  return std::ranges::count_if(
      profiles, [&](const ColumnProfile& profile) { return profile.type(options).kind != Kind::text; });
}

// Takes the one of two readings that gives more columns a type. If they do equally well, neither is taken.
template <typename T>
void settle(const std::vector<ColumnProfile>& profiles, SpellingOptions& options,
            T SpellingOptions::* setting, const std::string& key,
            std::array<std::pair<T, const char*>, 2> readings, Draft& draft) {
  if (options.*setting != T::undeclared) return;
  std::array tried{options, options};
  for (std::size_t index = 0; index < 2; ++index) tried[index].*setting = readings[index].first;
  const std::array typed{typed_columns(profiles, tried[0]), typed_columns(profiles, tried[1])};
  const std::size_t best = typed[1] > typed[0] ? 1 : 0;
  const bool needed = typed[best] > typed_columns(profiles, options) ||
                      std::ranges::any_of(profiles, [&](const ColumnProfile& profile) {
                        return profile.type(tried[best]) != profile.type(options);
                      });
  if (typed[0] != typed[1] && (needed || best == 1)) {
    options = tried[best];
    draft.source[key] = {readings[best].second};
    draft.decisions.emplace_back(fmt::format("{}: {}", key, readings[best].second),
                                 "some values can be read in no other way");
    return;
  }
  for (std::size_t column = 0; column < profiles.size(); ++column)
    if (profiles[column].type(options).kind == Kind::text &&
        profiles[column].type(tried[best]).kind != Kind::text)
      draft.properties[column].remark = fmt::format(
          "kept as text, since its values have two readings; --{} would decide", replace_all(key, "_", "-"));
}

// A marker means null only if no column of text has it: NA is also Namibia.
void find_null_markers(const std::vector<ColumnProfile>& profiles, SpellingOptions& options, Draft& draft) {
  SpellingOptions lenient = options;
  lenient.null_values.insert(lenient.null_values.end(), ColumnProfile::null_markers.begin(),
                             ColumnProfile::null_markers.end());
  std::set<std::string> markers;
  for (const ColumnProfile& profile : profiles)
    markers.insert(profile.markers().begin(), profile.markers().end());
  for (const ColumnProfile& profile : profiles)
    if (profile.type(lenient).kind == Kind::text)
      std::erase_if(markers, [&](const std::string& marker) { return profile.markers().contains(marker); });
  for (const std::string& marker : markers) {
    options.null_values.push_back(marker);
    draft.source["null_values"].push_back(marker);
  }
  if (!markers.empty())
    draft.decisions.emplace_back(fmt::format("null_values: {}", fmt::join(markers, ", ")),
                                 "they stand only among numbers, dates and the like");
}

// What the values do not show, a name may: prices get cents one day, and version 1.10 is not 1.1.
Type type_by_name(const std::string& name, Type type, int digits) {
  static const RE2 money("(.*_)?(amount|price|cost|revenue|balance|fee|salary|tax|discount|usd|eur|gbp)");
  static const RE2 code("(.*_)?(ver|version|release|section|chapter|code|zip|postcode|phone)");
  if (type.kind == Kind::integer && RE2::FullMatch(name, money))
    return {Kind::decimal, digits <= 8 ? 15 : decimal_digits_max, 4};
  return type.kind == Kind::decimal && RE2::FullMatch(name, code) ? Type{Kind::text} : type;
}

void find_currencies(const std::vector<ColumnProfile>& profiles, Draft& draft) {
  std::set<std::string> signs;
  for (const auto [profile, property] : std::views::zip(profiles, draft.properties)) {
    if (property.column.type.is_numeric())
      signs.insert(profile.currencies().begin(), profile.currencies().end());
    if (profile.currencies().size() > 1)
      property.remark = fmt::format(
          "kept as text, since it has several currencies ({}); if they are one, list them with --currency",
          fmt::join(profile.currencies(), ", "));
  }
  if (signs.empty()) return;
  draft.source["currency"].assign(signs.begin(), signs.end());
  draft.decisions.emplace_back(fmt::format("currency: {}", fmt::join(signs, ", ")),
                               "it stands beside numbers; any other will be quarantined");
}

bool is_named_personal(const std::string& name) {
  static const RE2 personal(
      "(.*_)?(e_?mail(_address)?|phone(_number)?|mobile|ssn|social_security(_number)?|passport(_number)?|"
      "iban|(credit_)?card_number|"
      "(first|last|full|given|family|sur)_?name|birth_?(date|day)|date_of_birth|dob|ip(_address)?|street|"
      "national_id|tax_id)");
  return RE2::FullMatch(name, personal);
}

// A folder such as region=north gives a column, unless it is the {date}.
void add_partitions(Draft& draft) {
  const ColumnNames names(labels_of(draft.samples.columns));
  for (const std::string& folder : columns_in_path(draft.samples.names[0])) {
    const std::string name = plain_name(folder);
    if (names.find(folder) != ColumnNames::none || names.find(name) != ColumnNames::none || name != folder ||
        draft.samples.pattern.contains(folder + "={date}") ||
        !std::ranges::all_of(draft.samples.files, [&](const std::string& file) {
          return std::ranges::contains(columns_in_path(file), folder);
        }))
      continue;
    draft.properties.push_back(
        {.column = {name},
         .required = true,
         .derived = fmt::format("regexp_extract(_file, '(?:^|/){}=([^/]*)/')", folder)});
    draft.decisions.emplace_back("derive: " + name, "only the folders' names give it");
  }
}

void leave_out_unreadable(Draft& draft, const std::vector<ColumnProfile>& profiles) {
  for (std::size_t index = profiles.size(); index-- > 0 && draft.properties.size() > 1;) {
    const std::string cell = profiles[index].only_unreadable();
    if (cell.empty() && !profiles[index].garbled()) continue;
    draft.doubts.push_back(fmt::format(
        "{} is left out, as it has {}", draft.properties[index].column.name,
        cell.empty()            ? "bytes that are no text"
        : cell.starts_with('=') ? "only formulas that were never computed; open the workbook and save it"
                                : "nothing but " + in_quotes(cell)));
    draft.properties.erase(draft.properties.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

// The row judge may read a column more strictly than the profile did. Text is taken if it is then accepted.
void loosen_rejected(Draft& draft, Session& session) {
  const auto rejects_of = [](const TableReport& result, const std::string& column) {
    std::int64_t rows = 0;
    for (const ReasonCount& reason : result.reasons.sorted())
      rows += reason.example.column == column ? reason.rows : 0;
    return rows;
  };
  const TableReport strict = try_draft(draft, draft.samples.files, session);
  Draft loose = draft;
  for (const ReasonCount& reason : strict.reasons.sorted())
    for (Draft::Property& property : loose.properties)
      if (property.column.name == reason.example.column && property.column.type.kind != Kind::json &&
          rejects_of(strict, property.column.name) > property.strays)
        property = {{property.column.name},
                    property.originals,
                    false,
                    {},
                    false,
                    false,
                    "kept as text, since " + reason.example.message};
  if (strict.reasons.sorted().empty()) return;
  const TableReport lenient = try_draft(loose, draft.samples.files, session);
  for (const auto [property, other] : std::views::zip(draft.properties, loose.properties))
    if (rejects_of(lenient, property.column.name) < rejects_of(strict, property.column.name))
      property = other;
}

void explain_reading(Draft& draft, const Setting& given) {
  const Samples& samples = draft.samples;
  if (samples.dated())
    draft.decisions.emplace_back("files: " + samples.pattern,
                                 "the names have dates, so files load in that order");
  if (!samples.dated() && samples.files.size() > 1 && std::ranges::all_of(samples.names, seems_dated))
    draft.doubts.emplace_back(
        "the files' names seem to have dates, but {date} reads only 2026-07-01, 20260701 or 2026-07, so they "
        "load in the order of their names");
  if (given.find("root") == nullptr && !samples.options.root.empty()) {
    draft.source["root"] = {samples.options.root};
    draft.decisions.emplace_back("root: " + samples.options.root,
                                 "it is the document's likeliest list of rows; nothing around it is loaded");
  }
  const ColumnNames names(labels_of(samples.columns));
  for (const std::string& column : columns_in_path(samples.names[0]))
    if (names.find(column) == ColumnNames::none &&
        !std::ranges::contains(draft.properties, column,
                               [](const Draft::Property& each) { return each.column.name; }))
      draft.doubts.push_back(
          fmt::format("only the folders' names give {}, so it is no column; a row's _elek_batch leads to its "
                      "file's name in elek_batches",
                      column));
  for (const Draft::Property& property : draft.properties) {
    const std::string& name = property.column.name;
    if (!property.remark.empty()) draft.doubts.push_back(fmt::format("{} is {}", name, property.remark));
    if (property.seems_personal)
      draft.doubts.push_back(name +
                             " looks like personal data; protect can hash or drop it, from the first run on");
    if (property.is_array && samples.unnest.empty())
      draft.doubts.push_back(
          fmt::format("{0} is a list, kept as JSON; --unnest {0} makes a row of each element", name));
    if (!property.words.empty())
      draft.decisions.emplace_back(
          fmt::format("{}: one of {}", name, counted(std::ssize(property.words), "value")),
          "the samples have no other; any other will be quarantined");
    if (property.originals.empty()) continue;
    if (property.originals[0].starts_with("(no name")) {
      draft.doubts.push_back(fmt::format("a column has no name, and is kept as {}", name));
    } else {
      draft.decisions.emplace_back(
          "columns: " + name,
          (std::ranges::contains(samples.columns, property.originals[0], &SampleColumn::path)
               ? "the nested value at "
               : "a plain name for ") +
              in_quotes(property.originals[0]));
    }
  }
}

}  // namespace

std::string Draft::names_of(const std::vector<std::size_t>& columns) const {
  const auto name = [&](std::size_t column) { return properties[column].column.name; };
  return fmt::to_string(fmt::join(std::views::transform(columns, name), ", "));
}

TableReport try_draft(const Draft& draft, std::span<const std::string> files, Session& session,
                      const std::vector<std::size_t>& ignored) {
  Setting pipeline = parse_yaml(pipeline_yaml({draft}, "unused"), "the drafted pipeline");
  pipeline.expand_variables();
  const Setting& table = pipeline.at("tables").entries().front();
  const Contract contract = read_contract(parse_yaml(contract_yaml(draft), "the drafted contract"));
  CheckJob job{read_input(contract.tables.front(), table.at("source"), table), {files.begin(), files.end()}};
  job.named = draft.samples.named;
  job.input.ignored = ignored;
  Report report;
  Session trial{session.resources, session.observer, report};
  check_files(std::move(job), trial);
  return std::move(report.tables.front());
}

Draft draft_table(Samples samples, const Setting& given, Session& session) {
  const Input input = read_input({}, given, given);
  Draft draft{.samples = std::move(samples)};
  for (const SampleColumn& column : draft.samples.columns)
    draft.properties.push_back({{column.name}, column.originals});
  const std::vector<ColumnProfile> profiles = profile_samples(draft, input.spelling, session.resources);
  for (const Setting& entry : given.entries())
    if (!std::ranges::contains(split(Location::keys, ' '), entry.name()))
      draft.source[entry.name()] = entry.texts();

  SpellingOptions options = input.spelling;
  options.null_values.assign(ColumnProfile::null_markers.begin(), ColumnProfile::null_markers.end());
  settle<DecimalMark>(profiles, options, &SpellingOptions::decimal_mark, "decimal_mark",
                      {{{DecimalMark::point, "."}, {DecimalMark::comma, ","}}}, draft);
  settle<DateOrder>(profiles, options, &SpellingOptions::date_order, "date_order",
                    {{{DateOrder::day_first, "dmy"}, {DateOrder::month_first, "mdy"}}}, draft);
  options.null_values = input.spelling.null_values;
  find_null_markers(profiles, options, draft);

  for (std::size_t index = 0; index < profiles.size(); ++index) {
    Draft::Property& property = draft.properties[index];
    property.column.type = profiles[index].is_typed()
                               ? profiles[index].type(options)
                               : type_by_name(property.column.name, profiles[index].type(options),
                                              profiles[index].digits(options));
    property.strays += profiles[index].faulty();
    // NaN is no reason to store numbers as text.
    if (profiles[index].is_typed() && property.column.type.kind == Kind::real)
      property.strays = std::numeric_limits<std::int32_t>::max();
    property.seems_personal = profiles[index].has_addresses() || is_named_personal(property.column.name);
    property.required = !profiles[index].has_nulls(options);
    property.is_array = profiles[index].has_arrays();
    if (const std::string exceptions = profiles[index].exceptions();
        property.column.type.kind == Kind::text && property.remark.empty() && !exceptions.empty())
      property.remark =
          fmt::format("kept as text, since {}; give it a type to quarantine such rows", exceptions);
    if (property.column.type.kind == Kind::text && property.remark.empty())
      property.words = profiles[index].words();
  }
  if (given.find("currency") == nullptr) find_currencies(profiles, draft);
  leave_out_unreadable(draft, profiles);
  loosen_rejected(draft, session);
  add_partitions(draft);
  explain_reading(draft, given);
  return draft;
}

}  // namespace elek

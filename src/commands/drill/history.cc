#include "commands/drill/history.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "base/text.h"
#include "feeds/files/write_manifest.h"

namespace elek::drill {
namespace {

std::vector<SourceFile> loadable_files(const TableSettings& table, Report& report) {
  if (files_of(table) == nullptr) {
    report.warn(fmt::format("{} is left empty, as a drill reads only files", table.label()));
    return {};
  }
  std::vector<SourceFile> files = files_of(table)->folder->list({}).files;
  const auto& manifests = files_of(table)->manifests;
  if (!manifests) return files;
  std::set<std::string> announced;
  std::set<std::string> own_names;
  for (const SourceFile& file : manifests->announced()) {
    announced.insert(file.name);
    own_names.insert(manifests->name_for(file.name));
  }
  std::erase_if(files, [&](const SourceFile& file) { return own_names.contains(file.name); });
  if (const auto dropped = std::erase_if(files, [&](const SourceFile& file) {
        return !announced.contains(file.name) && !manifests->examine(file.name);
      }))
    report.warn(fmt::format("{}: left out {} without a manifest", table.label(),
                            counted(static_cast<std::int64_t>(dropped), "file")));
  return files;
}

}  // namespace

Period period_of(const TableSettings& table, const SourceFile& file) {
  if (table.subject.window) return table.subject.window->every;
  const Micros span = file.date ? file.date->end - file.date->start : day;
  return span < day ? Period::hour : span == day ? Period::day : Period::month;
}

History::History(const Pipeline& pipeline, std::int64_t newest, Session& session)
    : pipeline(pipeline), session_(session) {
  for (const TableSettings* sender : pipeline.senders()) {
    const TableSettings& table = *sender;
    const std::vector<SourceFile> files = loadable_files(table, session.report);
    std::vector<Delivery>& deliveries = deliveries_[table.label()];
    Micros arrival = earliest_moment;
    for (const SourceFile& file :
         std::views::drop(files, newest != 0 ? std::max(std::ssize(files) - newest, 0L) : 0)) {
      // Files load by name, so none can have come before the one ahead of it.
      arrival = std::max(arrival, file.date ? file.date->start : file.modified);
      const Micros end = period_end(arrival, period_of(table, file));
      deliveries.push_back({file, arrival, file.date ? std::max(end, file.date->end) : end});
    }
  }
}

const TableSettings& History::sender(const std::string& label) const {
  const std::vector<const TableSettings*> senders = pipeline.senders();
  return **std::ranges::find(senders, label, &TableSettings::label);
}

const Delivery* History::find(const std::string& table, const std::string& batch) const {
  const auto found = std::ranges::find_if(of(table), [&](const Delivery& delivery) {
    const std::string& name = delivery.file.name;
    const auto date = parse_file_date(batch);
    return name == batch || name.ends_with('/' + batch) || "./" + name == batch ||
           (date && delivery.file.date && date->start == delivery.file.date->start);
  });
  return found != of(table).end() ? &*found : nullptr;
}

const Delivery& History::typical(const TableSettings& table) const {
  constexpr std::size_t periods_wanted = 6;
  const std::vector<Delivery>& all = of(table.label());
  std::set<Micros> periods;
  std::size_t index = 0;
  // Late rows need a batch after it.
  for (; index + 2 < all.size(); periods.insert(all[index++].period_end))
    if (index >= all.size() / 2 && periods.size() >= periods_wanted) break;
  return all[index];
}

const std::string& History::manifest_of(const TableSettings& table, const std::string& file) const {
  std::string& text = manifests_[{table.label(), file}];
  if (!text.empty()) return text;
  Report unread;
  Session quiet{session_.resources, session_.observer, unread};
  text = manifest_for(table.input, files_of(table)->folder->open(file), file, {}, false, quiet);
  // A checksum would object to any change at all, which says nothing about the fault.
  text.replace(text.rfind(R"(, "sha256")"), std::string::npos, "}");
  return text;
}

std::vector<History::Turn> History::turns(bool on_each_arrival) const {
  std::set<Micros> arrivals;
  std::set<Micros> times;
  for (const Delivery& delivery : std::views::join(std::views::values(deliveries_))) {
    arrivals.insert(delivery.arrival);
    times.insert(on_each_arrival ? delivery.arrival : delivery.period_end);
  }
  std::vector<Turn> turns;
  for (const Micros time : times) {
    const Micros sees = *std::prev(arrivals.upper_bound(on_each_arrival ? time : time - 1));
    if (turns.empty() || turns.back().sees != sees) turns.push_back({time, sees});
  }
  return turns;
}

}  // namespace elek::drill

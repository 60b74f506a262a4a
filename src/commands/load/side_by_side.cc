#include "commands/load/side_by_side.h"

#include <atomic>
#include <numeric>

#include "base/parallel.h"

namespace elek {
namespace {

// With less, a table that loads alone could fail beside another.
constexpr std::size_t memory_per_writer = 256 * mebibyte;

// Tables that load together, by their places in the pipeline.
struct TableGroup {
  std::vector<std::size_t> tables;
  Report report;
  std::exception_ptr failure;
};

bool depends_on(const TableSettings& later, const TableSettings& earlier) {
  return std::ranges::contains(later.parents, earlier.subject.name, &Parent::name) ||
         (later.source->about().shares_a_reader && earlier.source->about().shares_a_reader);
}

std::vector<TableGroup> independent_groups(std::span<const TableSettings> tables) {
  std::vector<std::size_t> labels(tables.size());
  std::ranges::iota(labels, 0UZ);
  for (std::size_t later = 0; later < tables.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (!depends_on(tables[later], tables[earlier])) continue;
      const auto [kept, gone] = std::minmax({labels[later], labels[earlier]});
      std::ranges::replace(labels, gone, kept);
    }
  }
  std::vector<TableGroup> groups(tables.size());
  for (std::size_t table = 0; table < tables.size(); ++table) groups[labels[table]].tables.push_back(table);
  std::erase_if(groups, [](const TableGroup& group) { return group.tables.empty(); });
  return groups;
}

class SharedObserver final : public Observer {
 public:
  explicit SharedObserver(Observer& observer) : observer_(observer) {}

  void progress(std::string_view doing, std::string_view batch, std::uint64_t done,
                std::uint64_t total) override {
    const std::scoped_lock lock(mutex_);
    observer_.progress(doing, batch, done, total);
  }
  void notice(const Notice& notice) override {
    const std::scoped_lock lock(mutex_);
    observer_.notice(notice);
  }

 private:
  Observer& observer_;
  std::mutex mutex_;
};

// Null if the server has no connection to spare. The other writers then do its share.
std::unique_ptr<Store> connect_again(const Run& run, const Resources& resources) {
  try {
    return open_store(run.pipeline.store, StoreAccess::write, resources);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    return nullptr;
  }
}

void load_group(const Run& run, const TableGroup& group, Store& store, Session session,
                std::span<TableReport* const> results, const FeedOptions& options) {
  std::deque<TableLoader> loaders;
  std::vector<TableLoader*> all;
  all.reserve(group.tables.size());
  for (const std::size_t table : group.tables)
    all.push_back(
        &add_loader(loaders, {store, run.tables[table], run.id, session, *results[table]}, options));
  load_tables(all);
}

}  // namespace

void load_side_by_side(Run& run, const FeedOptions& options) {
  Resources resources = run.session.resources;
  std::vector<TableGroup> groups;
  if (run.store->takes_several_writers()) groups = independent_groups(run.pipeline.tables);
  const std::size_t writers =
      std::min({groups.size(), resources.workers(), resources.memory / memory_per_writer});
  if (writers < 2) return load_tables(run.loaders(options));

  resources.memory /= writers;
  const FeedOptions all_options = run.feed_options(options);
  std::vector<TableReport*> results(run.tables.size());
  std::ranges::transform(run.tables, results.begin(),
                         [&](const LoadedTable& table) { return &run.report_for(table); });
  SharedObserver observer(run.session.observer);
  std::atomic<std::size_t> next = 0;
  const auto write = [&](std::size_t writer) {
    const std::unique_ptr<Store> own = writer != 0 ? connect_again(run, resources) : nullptr;
    if (writer != 0 && !own) return;
    for (std::size_t index = 0; (index = next++) < groups.size();) {
      TableGroup& group = groups[index];
      try {
        load_group(run, group, own ? *own : *run.store, {resources, observer, group.report}, results,
                   all_options);
      } catch (...) {
        group.failure = std::current_exception();
        next = groups.size();
      }
    }
  };
  parallel_for(writers, writers, write);

  Report& report = run.session.report;
  for (const TableGroup& group : groups) {
    report.warn_of(group.report.warnings);
    report.checks.insert(report.checks.end(), group.report.checks.begin(), group.report.checks.end());
    report.messages.insert(report.messages.end(), group.report.messages.begin(), group.report.messages.end());
    report.objects |= group.report.objects;
  }
  for (const TableGroup& group : groups)
    if (group.failure) std::rethrow_exception(group.failure);
}

}  // namespace elek

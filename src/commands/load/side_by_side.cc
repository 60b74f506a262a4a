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

bool shares_a_reader(const LoadedTable& table) {
  return std::ranges::any_of(senders_of(table.settings), [](const TableSettings* sender) {
    return sender->source->about().shares_a_reader;
  });
}

std::vector<TableGroup> independent_groups(std::span<const LoadedTable> tables) {
  std::vector<bool> shares(tables.size());
  std::ranges::transform(tables, shares.begin(), shares_a_reader);
  std::vector<std::size_t> labels(tables.size());
  std::ranges::iota(labels, 0UZ);
  for (std::size_t later = 0; later < tables.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (!(shares[later] && shares[earlier]) &&
          !std::ranges::contains(tables[later].settings.parents, tables[earlier].settings.name(),
                                 &Parent::name))
        continue;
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

// Each table has its part of the report already.
void load_group(Run& run, const TableGroup& group, Store& store, Session session,
                const FeedOptions& options) {
  std::deque<TableLoader> loaders;
  std::vector<TableLoader*> all;
  all.reserve(group.tables.size());
  for (const std::size_t table : group.tables)
    for (const LoadedTable* sender : run.senders_to_load(run.tables[table]))
      all.push_back(
          &add_loader(loaders, {store, *sender, run.id, session, run.result_of(sender->settings)}, options));
  load_tables(all);
}

}  // namespace

void load_side_by_side(Run& run, const FeedOptions& options) {
  Resources resources = run.session.resources;
  std::vector<TableGroup> groups;
  if (run.store->takes_several_writers()) groups = independent_groups(run.tables);
  const std::size_t writers =
      std::min({groups.size(), resources.workers(), resources.memory / memory_per_writer});
  if (writers < 2) return load_tables(run.loaders(options));

  resources.memory /= writers;
  const FeedOptions all_options = run.feed_options(options);
  SharedObserver observer(run.session.observer);
  std::atomic<std::size_t> next = 0;
  const auto write = [&](std::size_t writer) {
    const std::unique_ptr<Store> own = writer != 0 ? connect_again(run, resources) : nullptr;
    if (writer != 0 && !own) return;
    for (std::size_t index = 0; (index = next++) < groups.size();) {
      TableGroup& group = groups[index];
      try {
        load_group(run, group, own ? *own : *run.store, {resources, observer, group.report}, all_options);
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

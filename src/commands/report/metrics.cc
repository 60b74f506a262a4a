#include "commands/report/metrics.h"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <map>
#include <mutex>

#include "base/io/output_file.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

using Families = std::vector<prometheus::MetricFamily>;
using Labels = std::vector<prometheus::ClientMetric::Label>;

class Gatherer {
 public:
  explicit Gatherer(bool follows) : follows_(follows) {}

  // A name that ends in _total is a counter.
  void add(const std::string& name, const char* help, Labels labels, auto value) {
    auto family = std::ranges::find(families, name, &prometheus::MetricFamily::name);
    if (family == families.end())
      family = families.insert(family, {name, help,
                                        name.ends_with("_total") ? prometheus::MetricType::Counter
                                                                 : prometheus::MetricType::Gauge});
    for (auto& label : labels) label.value = printable(label.value);
    prometheus::ClientMetric& metric = family->metric.emplace_back(std::move(labels));
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  // A table with senders has only their series, which add up to its own.
  void add_table(const TableReport& table, const Labels& of_table) {
    const auto with = [&](const char* name, std::string value) {
      Labels labels = of_table;
      labels.push_back({name, std::move(value)});
      return labels;
    };
    // Under --follow these only grow. Else each run's file replaces the last one's.
    const auto count = [&](const std::string& what, const char* help, Labels labels, std::int64_t value) {
      add(follows_ ? "elek_" + what + "_total" : "elek_run_" + what, help, std::move(labels), value);
    };
    for (std::size_t fate = 0; fate < std::to_underlying(Fate::unverified); ++fate)
      count("rows", "Rows by their fate.", with("fate", std::string(fate_names[fate])),
            table.counts.fates[fate]);
    count("repaired_rows", "Rows that passed with a repaired value.", of_table, table.counts.repaired);
    count("late_rows", "Rows that were loaded into a closed window.", of_table, table.counts.late);
    count("deleted_rows", "Stored rows that were removed.", of_table, table.counts.deleted);
    count("batches", "Batches that were committed.", of_table, table.batches.committed);
    add("elek_lost_rows", "Rows that this process found sent and not received.", of_table, table.counts.lost);
    add("elek_halted_rows", "Rows of a stopped batch that this process has judged.", of_table,
        table.counts[Fate::halted]);
    add("elek_unverified_rows", "Rows that wait for the validator.", of_table, table.awaiting_validator);
    add("elek_stopped_batches", "Batches that are held or halted.", of_table, table.holds.size());
    add("elek_waiting_files", "Files that are there and not loaded yet.", of_table, table.batches.waiting);
    add("elek_failing", "Whether an error has stopped the table or sender.", of_table,
        table.error.has_value());
    if (!table.topic) return;
    for (const TopicReport::Partition& partition : table.topic->partitions)
      add("elek_lag", "Offsets that are not loaded yet.", with("partition", std::to_string(partition.number)),
          partition.lag());
  }

  void add_audit(const Report& report) {
    std::map<std::array<std::string, 3>, std::array<int, 2>> objections;
    for (const CheckResult& check : report.checks) {
      auto& [errors, warnings] = objections[{check.on, check.name, check.sender}];
      errors += check.outcome == Outcome::fail ? 1 : 0;
      warnings += check.outcome == Outcome::warn && !check.waived ? 1 : 0;
    }
    for (const auto& [check, counts] : objections) {
      for (const std::size_t severity : {0UZ, 1UZ}) {
        Labels labels{
            {"on", check[0]}, {"check", check[1]}, {"severity", severity == 0 ? "error" : "warning"}};
        if (!check[2].empty()) labels.push_back({"source", check[2]});
        add("elek_check_findings", "Windows, batches or tables that a check objects to.", labels,
            counts[severity]);
      }
    }
    for (const ModelReport& model : report.models)
      add("elek_model_published", "Whether the model is up to date.", {{"model", model.name}},
          model.published);
  }

  Families families;

 private:
  bool follows_;
};

bool is_address(std::string_view target) {
  const std::string_view port = target.substr(target.rfind(':') + 1);
  return !target.contains('/') && !port.empty() && std::ranges::all_of(port, is_digit);
}

}  // namespace

struct Metrics::Server {
  struct Latest final : prometheus::Collectable {
    [[nodiscard]] Families Collect() const override {
      const std::scoped_lock lock(mutex);
      return families;
    }
    mutable std::mutex mutex;
    Families families;
  };

  explicit Server(const std::string& address) : exposer(address, 1) { exposer.RegisterCollectable(latest); }

  std::shared_ptr<Latest> latest = std::make_shared<Latest>();
  prometheus::Exposer exposer;
};

Metrics::Metrics(const std::string& target, bool follows, Report& report) : follows_(follows) {
  if (!is_address(target)) {
    file_ = target;
  } else if (!follows) {
    report.warn("metrics are served only under --follow; name a file for --metrics instead");
  } else {
    // Without a host, only this machine may ask.
    const std::size_t colon = target.rfind(':');
    try {
      server_ = std::make_unique<Server>(
          colon != 0 && colon != std::string::npos ? target : "127.0.0.1:" + target.substr(colon + 1));
    } catch (const std::runtime_error&) {
      report.warn("there are no metrics, as elek cannot listen on " + printable(target));
    }
  }
}

Metrics::~Metrics() = default;

void Metrics::update(Report& report, bool in_outage) {
  if (now() - written_ >= (server_ ? second / 10 : 5 * second)) write(report, std::nullopt, in_outage);
}

void Metrics::finish(Report& report, int exit_code) {
  const auto is_outage = [](const std::optional<Error>& error) {
    return error && error->kind() == ErrorKind::unavailable;
  };
  write(report, exit_code,
        is_outage(report.error) || std::ranges::any_of(report.tables, is_outage, &TableReport::error));
}

void Metrics::write(Report& report, std::optional<int> exit_code, bool in_outage) {
  written_ = now();
  Gatherer gatherer(follows_);
  const auto seconds = [](Micros time) { return static_cast<double>(time) / second; };
  gatherer.add("elek_needs_person", "Whether a batch is stopped, a check fails or rows are escalated.", {},
               report.needs_a_person());
  gatherer.add("elek_outage", "Whether something that elek needs is unavailable.", {}, in_outage);
  gatherer.add("elek_updated_timestamp_seconds", "When these values were taken.", {}, seconds(written_));
  gatherer.add("elek_run_duration_seconds", "How long the run has taken.", {}, seconds(written_ - started_));
  if (exit_code) gatherer.add("elek_run_exit_code", "How the run has ended.", {}, *exit_code);
  for (const TableReport& table : report.tables) {
    if (table.senders.empty()) gatherer.add_table(table, {{"table", table.name}});
    for (const TableReport& sender : table.senders)
      gatherer.add_table(sender, {{"table", table.name}, {"source", sender.name}});
  }
  gatherer.add_audit(report);

  if (server_) {
    const std::scoped_lock lock(server_->latest->mutex);
    server_->latest->families = std::move(gatherer.families);
    return;
  }
  try {
    if (!file_.empty())
      write_file(file_, prometheus::TextSerializer().Serializer::Serialize(gatherer.families));
  } catch (const Error& error) {
    report.warn("the metrics were not written: " + error.place().prefix(error.what()));
  }
}

}  // namespace elek

#include "commands/report/charts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "ledger/batches.h"

namespace elek {
namespace {

// Eight fates are too many to tell apart without colour.
constexpr std::array<std::string_view, 4> class_names{"written", "known", "rejected", "halted"};
constexpr std::array<std::size_t, 8> class_of_fate{0, 0, 1, 1, 2, 2, 2, 3};

constexpr std::array<std::string_view, 8> fate_meanings{"new, and stored",
                                                        "changed a stored row",
                                                        "already stored",
                                                        "older than the stored row",
                                                        "differs from the stored row",
                                                        "broke a rule",
                                                        "waits for the validator",
                                                        "stopped or undone"};

struct BatchColumn {
  std::string first;
  std::string last;
  std::array<std::int64_t, 8> fates{};
  std::int64_t rows = 0;
  bool stopped = false;

  [[nodiscard]] std::string describe() const {
    std::vector<std::string> parts;
    for (std::size_t fate = 0; fate < fates.size(); ++fate)
      if (fates[fate] != 0) parts.push_back(fmt::format("{} {}", grouped(fates[fate]), fate_names[fate]));
    return fmt::format("{}{}: {}", first, last != first ? " to " + last : "",
                       parts.empty() ? "no rows" : fmt::to_string(fmt::join(parts, ", ")));
  }
};

}  // namespace

Json flow_chart(const Counts& counts) {
  constexpr double row_height = 44;
  const auto height = row_height * static_cast<double>(std::ranges::count_if(counts.fates, std::identity()));
  const double trunk = std::min(height - 8, row_height - 8);
  Json chart{{"height", height}, {"ribbons", Json::array()}};
  double left = (height - trunk) / 2;
  double middle = row_height / 2;
  for (std::size_t fate = 0; fate < counts.fates.size(); ++fate) {
    if (counts.fates[fate] == 0) continue;
    const double thickness =
        std::max(trunk * static_cast<double>(counts.fates[fate]) / static_cast<double>(counts.received), 2.0);
    const double right = middle - (thickness / 2);
    chart["ribbons"].push_back(
        {{"fate", fate_names[fate]},
         {"meaning", fate_meanings[fate]},
         {"class", class_names[class_of_fate[fate]]},
         {"rows", counts.fates[fate]},
         {"path",
          fmt::format("M0 {0:.1f}C50 {0:.1f} 50 {1:.1f} 100 {1:.1f}V{3:.1f}C50 {3:.1f} 50 {2:.1f} 0 {2:.1f}Z",
                      left, right, left + thickness, right + thickness)}});
    left += thickness;
    middle += row_height;
  }
  return chart;
}

Json batch_chart(Transaction& transaction, std::int64_t table_id) {
  constexpr std::int64_t columns_max = 60;
  const std::int64_t count = ledger::count_batches(transaction, table_id);
  const std::int64_t per_column = std::max<std::int64_t>((count + columns_max - 1) / columns_max, 1);
  std::vector<BatchColumn> columns;
  std::int64_t seen = 0;
  ledger::for_each_batch(transaction, table_id, [&](const ledger::BatchSummary& batch) {
    const std::string label(traits_of(batch.kind).has_versions ? batch.name.substr(batch.name.rfind('/') + 1)
                                                               : batch.recorded_at.substr(0, 19));
    if (seen++ % per_column == 0) columns.push_back({label});
    BatchColumn& column = columns.back();
    column.last = label;
    column.stopped = column.stopped || batch.stopped;
    column.rows += batch.counts.received;
    std::ranges::transform(column.fates, batch.counts.fates, column.fates.begin(), std::plus());
  });
  if (columns.empty()) return nullptr;

  const std::int64_t most = std::max<std::int64_t>(std::ranges::max(columns, {}, &BatchColumn::rows).rows, 1);
  Json chart{
      {"most", most}, {"per_column", per_column}, {"first", columns[0].first}, {"last", columns.back().last}};
  const double pitch = 100 / static_cast<double>(columns.size());
  const double width = std::min(0.8 * pitch, 6.0);
  for (const BatchColumn& column : columns) {
    const double x = (pitch * static_cast<double>(&column - columns.data())) + ((pitch - width) / 2);
    Json entry{{"title", column.describe()},
               {"stopped", column.stopped},
               {"x", fmt::format("{:.2f}%", x)},
               {"middle", fmt::format("{:.2f}%", x + (width / 2))},
               {"parts", Json::array()}};
    std::array<std::int64_t, 4> classes{};
    for (std::size_t fate = 0; fate < column.fates.size(); ++fate)
      classes[class_of_fate[fate]] += column.fates[fate];
    double top = 140;
    for (std::size_t kind = 0; kind < classes.size(); ++kind) {
      if (classes[kind] == 0) continue;
      const double height =
          std::max(116 * static_cast<double>(classes[kind]) / static_cast<double>(most), 2.0);
      entry["parts"].push_back({{"class", class_names[kind]},
                                {"y", fmt::format("{:.1f}", top -= height)},
                                {"height", fmt::format("{:.1f}", height)}});
      chart["has"][std::string(class_names[kind])] = true;
    }
    chart["columns"].push_back(std::move(entry));
  }
  chart["width"] = fmt::format("{:.2f}%", width);
  return chart;
}

}  // namespace elek

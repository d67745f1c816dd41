#include "study/run/summary_rows.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "study/run/row_builder.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

constexpr std::size_t kLongestSetting = 24;
constexpr std::array kBadFates{Metric::Unfinished, Metric::Dropped, Metric::Failed, Metric::Lost};
constexpr std::array kDuplicates{Metric::DuplicateEffects, Metric::DuplicateExternalEffects};

std::string shortened(const std::string& text) {
  return text::width_of(text) <= kLongestSetting ? text
                                                 : text::lines_of(text, kLongestSetting - 3).front() + "...";
}

/// The rows about whole cells.
class TotalRows : RowBuilder {
 public:
  explicit TotalRows(const RowBuilder& builder) : RowBuilder(builder) {}

  void add_settings(const ParameterColumns& parameters) {
    for (std::size_t column = 0; column < parameters.paths().size(); ++column) {
      add({Section::Settings, {}, parameters.paths()[column]}, [&](const CellResult& cell) {
        const Value* value = parameters.value(cell.cell, column);
        return value != nullptr ? shortened(to_text(*value)) : "default";
      });
    }
  }

  void add_full() {
    add_total(Section::Messages, Metric::Published);
    add_total(Section::Messages, Metric::Succeeded, "= succeeded");
    for (const Metric fate : kBadFates) add_total(Section::Messages, fate, "+ " + label_of(fate));
    if (occurs(Metric::Ready)) add_total(Section::Messages, Metric::Ready, "left in queues");

    if (differ(Metric::Executions, Metric::Succeeded) || differ(Metric::Effects, Metric::Succeeded)) {
      add_total(Section::Executions, Metric::Executions);
      add_occurring(Section::Executions, std::array{Metric::Retries, Metric::Redeliveries});
      add_total(Section::Executions, Metric::Effects);
      add_total(Section::Executions, Metric::DuplicateEffects);
      add_occurring(Section::Executions, std::array{Metric::DuplicateExternalEffects});
    } else {
      add_occurring(Section::Executions, std::array{Metric::Redeliveries});
    }

    for (const Metric metric :
         {Metric::Elapsed, Metric::Throughput, Metric::LatencyMean, Metric::LatencyP50, Metric::LatencyP95})
      add_total(Section::Speed, metric);
    // Below a hundred samples the 99th percentile is the maximum.
    if (any([](const CellResult& cell) { return cell[Metric::LatencySamples].mean >= 100; }))
      add_total(Section::Speed, Metric::LatencyP99);
    add_worst();
    add_total(Section::Speed, Metric::LatencySamples);
    add_total(Section::Speed, Metric::WaitP50);
    add_total(Section::Speed, Metric::WaitP95);
    if (occurs(Metric::FailureLatencySamples))
      add_total(Section::Speed, Metric::FailureLatencyP95, "time to failure p95");

    add_differences(std::array{Metric::Throughput, Metric::LatencyP50, Metric::LatencyP95, Metric::WaitP95});
    for (const Metric metric : {Metric::Lost, Metric::DuplicateEffects}) {
      if (occurs(metric)) add_differences(std::array{metric});
    }
    add_part_rows(*this);
  }

  /// Only the main figures get margins: a line has no room for all of them.
  void add_brief() {
    add_mean(Metric::Throughput, "throughput");
    add_mean(Metric::LatencyP50, "latency p50");
    add_mean(Metric::LatencyMean, "latency mean");
    add_total(Section::Speed, Metric::LatencyP95);
    add_differences(std::array{Metric::LatencyP95});
    add_worst();
    if (is_priced()) add_metric({Section::Fleet, {}, "cost", "cost"}, named("cost"), mean_of);
    add_mean(Metric::LatencySamples, "samples");
    add_mean(Metric::WaitP95, "wait p95");
    if (occurs(Metric::Unfinished)) add_mean(Metric::Unfinished, "unfinished");
    add_occurring(Section::Messages, std::span{kBadFates}.subspan(1));
    add_occurring(Section::Executions, kDuplicates);
  }

  void add_chosen() {
    const bool with_differences = compared();
    const std::vector<std::string> blank(cells_.size());
    std::unordered_map<std::string_view, std::size_t> row_of;
    for (std::size_t column = 0; column < cells_.size(); ++column) {
      const CellResult& cell = cells_[column];
      for (const std::size_t metric : cell.metrics->shown) {
        const std::string& name = cell.metrics->names[metric].name;
        const auto [place, is_new] = row_of.try_emplace(name, rows_.size());
        if (is_new) rows_.push_back({Section::Speed, {}, name, name, blank});
        if (is_new && with_differences) rows_.push_back({Section::Differences, {}, name, name, blank});
        rows_[place->second].figures[column] = figure_of(cell, metric);
        if (with_differences) rows_[place->second + 1].figures[column] = difference_of(cell, metric);
      }
    }
  }

  void add_runs() {
    if (any([](const CellResult& cell) { return cell.precise.has_value(); }) ||
        any([&](const CellResult& cell) { return cell.replications != cells_.front().replications; })) {
      add({Section::Runs, {}, "replications"}, [](const CellResult& cell) {
        return text::number(cell.replications) + (cell.precise == false ? ", too few" : "");
      });
    }
    if (!std::ranges::all_of(cells_, ends_normally)) add({Section::Runs, {}, "ending"}, ending_of);
  }

 private:
  [[nodiscard]] bool compared() const {
    return any([](const CellResult& cell) { return !cell.differences.empty(); });
  }
  [[nodiscard]] bool differ(Metric one, Metric other) const {
    return any([&](const CellResult& cell) { return cell[one].mean != cell[other].mean; });
  }
  [[nodiscard]] std::string label_of(Metric metric) const { return spaced(key_of(metric)); }

  static Locator total(Metric metric) {
    return [metric](const CellResult& /*cell*/) { return MetricLayout::of(metric); };
  }

  void add_total(SummarySection section, Metric metric, const std::string& label = {}) {
    add_metric({section, {}, label.empty() ? label_of(metric) : label, key_of(metric)}, total(metric));
  }

  void add_mean(Metric metric, const std::string& label) {
    add_metric({Section::Speed, {}, label, key_of(metric)}, total(metric), mean_of);
  }

  void add_occurring(SummarySection section, std::span<const Metric> metrics) {
    for (const Metric metric : metrics) {
      if (occurs(metric)) add_total(section, metric);
    }
  }

  void add_differences(std::span<const Metric> metrics) {
    if (!compared()) return;
    const bool unsteady = any([](const CellResult& cell) { return cell.baseline_unsteady; });
    for (const Metric metric : metrics) {
      if (unsteady && is_delay(cells_.front(), MetricLayout::of(metric))) continue;
      add_metric({Section::Differences, {}, label_of(metric), key_of(metric)}, total(metric), difference_of);
    }
  }

  void add_worst() {
    if (has_stretches())
      add_metric({Section::Speed, {}, "worst latency p95", "worst_latency_p95"}, named("worst_latency_p95"));
  }
};

}  // namespace

std::string_view name_of(SummarySection section) {
  constexpr std::array<std::string_view, 14> kNames{
      "Settings", "Messages",  "Executions",   "Speed",  "Against the baseline",
      "Tasks",    "Locks",     "Workflows",    "Queues", "Workers",
      "Fleet",    "Resources", "Use by group", "Runs"};
  return kNames.at(static_cast<std::size_t>(section));
}

std::vector<SummaryRow> summary_rows(const ParameterColumns& parameters, std::span<const CellResult> cells,
                                     SummaryDepth depth) {
  if (cells.empty()) return {};
  std::vector<SummaryRow> rows;
  TotalRows builder{RowBuilder{cells, rows}};
  builder.add_settings(parameters);
  switch (depth) {
    case SummaryDepth::Full: builder.add_full(); break;
    case SummaryDepth::Brief: builder.add_brief(); break;
    case SummaryDepth::Chosen: builder.add_chosen(); break;
  }
  builder.add_runs();
  return rows;
}

}  // namespace acksim

#include "study/run/summary_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <unordered_map>

#include <fmt/format.h>

#include "study/metrics/routes.hpp"
#include "study/run/labels.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

using Section = SummarySection;

constexpr std::size_t kMostSubjects = 20;
constexpr std::size_t kMostWorkers = 16;
constexpr std::size_t kLongestSetting = 24;
constexpr std::array kBadFates{Metric::Unfinished, Metric::Dropped, Metric::Failed, Metric::Lost};
constexpr std::array kDuplicates{Metric::DuplicateEffects, Metric::DuplicateExternalEffects};

/// Finds a row's metric in one cell.
using Locator = std::function<std::optional<std::size_t>(const CellResult&)>;

std::string spaced(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

bool is_delay(const CellResult& cell, std::size_t metric) {
  return metric < MetricLayout::kPerTask * (1 + cell.cell.scenario.tasks.size()) &&
         metric % MetricLayout::kPerTask > MetricLayout::of(Metric::LatencySamples) &&
         cell.metrics->names[metric].unit == Unit::Seconds;
}

/// A percentile of a growing backlog says how long the run was, and no more. A task whose messages all
/// started far sooner than the slowest of the run was not in that backlog.
bool is_rising(const CellResult& cell, std::size_t metric) {
  if (!cell.endings.is_unsteady() || !is_delay(cell, metric)) return false;
  const std::size_t wait_max = metric - metric % MetricLayout::kPerTask + MetricLayout::of(Metric::WaitMax);
  return !std::isnan(cell.estimates[metric].mean) &&
         4 * cell.estimates[wait_max].mean >= cell[Metric::WaitMax].mean;
}

std::string mean_of(const CellResult& cell, std::size_t metric) {
  return text::quantity(cell.estimates[metric].mean, cell.metrics->names[metric].unit) +
         (is_rising(cell, metric) ? ", rising" : "");
}

std::string figure_of(const CellResult& cell, std::size_t metric) {
  if (is_rising(cell, metric)) return mean_of(cell, metric);
  return describe(cell.estimates[metric], cell.metrics->names[metric].unit);
}

std::string difference_of(const CellResult& cell, std::size_t metric) {
  if (cell.differences.empty()) return "baseline";
  const Estimate& difference = cell.differences[metric];
  const Unit unit = cell.metrics->names[metric].unit;
  if (is_rising(cell, metric) || (cell.baseline_unsteady && is_delay(cell, metric))) return "not steady";
  const bool never_differed = unit == Unit::Count && difference.mean == 0;
  const double margin = never_differed && difference.high == unseen_bound(cell.replications)
                            ? 0
                            : difference.high - difference.mean;
  return (difference.mean > 0 ? "+" : "") + text::with_margin(difference.mean, margin, unit);
}

/// Anything rarer is put down to chance in a short run.
bool often_piles_up(const CellResult& cell) { return 5 * cell.endings.backlog_grows >= cell.replications; }

std::string ending_of(const CellResult& cell) {
  const Endings& endings = cell.endings;
  const auto in_runs = [&](std::string_view what, std::int64_t runs) {
    return runs == cell.replications ? std::string{what}
                                     : fmt::format("{} in {}", what, text::counted(runs, "run"));
  };
  const Stop stop = endings.stop();
  const std::int64_t stopped = endings.stops.at(static_cast<std::size_t>(stop));
  if (stop > Stop::Loop) return in_runs(stop == Stop::Backlog ? "runaway backlog" : "cut short", stopped);
  if (endings.looping > 0) return in_runs("endless loop", endings.looping);
  if (endings.refused > 0) return in_runs("consumer refused", endings.refused);
  if (stop == Stop::Stuck) return in_runs("stuck", stopped);
  if (often_piles_up(cell)) return in_runs("backlog grows", endings.backlog_grows);
  return "normal";
}

std::string shortened(const std::string& text) {
  return text::width_of(text) <= kLongestSetting ? text
                                                 : text::lines_of(text, kLongestSetting - 3).front() + "...";
}

/// The names in a list of the scenario, over all cells, in order of appearance and up to a number.
template <class Item>
std::vector<std::string> subjects_of(std::span<const CellResult> cells, std::vector<Item> Scenario::* list,
                                     std::size_t most) {
  std::vector<std::string> names;
  for (const CellResult& cell : cells) {
    for (const Item& item : cell.cell.scenario.*list) {
      if (names.size() == most) return names;
      if (std::ranges::find(names, item.name) == names.end()) names.push_back(item.name);
    }
  }
  return names;
}

class RowBuilder {
 public:
  explicit RowBuilder(std::span<const CellResult> cells) : cells_(cells) {}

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
    add_total(Section::Speed, Metric::WaitP50, "start wait p50");
    add_total(Section::Speed, Metric::WaitP95, "start wait p95");
    if (occurs(Metric::FailureLatencySamples))
      add_total(Section::Speed, Metric::FailureLatencyP95, "time to failure p95");

    add_differences(std::array{Metric::Throughput, Metric::LatencyP50, Metric::LatencyP95, Metric::WaitP95});
    for (const Metric metric : {Metric::Lost, Metric::DuplicateEffects}) {
      if (occurs(metric)) add_differences(std::array{metric});
    }
    add_tasks();
    add_locks();
    add_parts(Section::Workflows, &Scenario::workflows, "workflows",
              {"started", "completed", "broken", "latency_mean", "latency_p50", "latency_p95"});
    add_queues();
    add_workers();
    add_fleet();
    add_parts(Section::Resources, &Scenario::resources, "resources",
              {"utilization", "peak_in_use", "wait_time", "peak_waiting"});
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
    add_mean(Metric::WaitP95, "start wait p95");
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
    const auto is_news = [](const CellResult& cell) {
      const Endings& endings = cell.endings;
      return endings.stop() > Stop::Until || endings.looping + endings.refused > 0 || often_piles_up(cell);
    };
    if (any(is_news)) add({Section::Runs, {}, "ending"}, ending_of);
  }

  std::vector<SummaryRow> take() { return std::move(rows_); }

 private:
  [[nodiscard]] bool any(const std::function<bool(const CellResult&)>& test) const {
    return std::ranges::any_of(cells_, test);
  }
  [[nodiscard]] bool compared() const {
    return any([](const CellResult& cell) { return !cell.differences.empty(); });
  }
  [[nodiscard]] bool occurs(Metric metric) const {
    return any([&](const CellResult& cell) { return cell[metric].mean > 0; });
  }
  [[nodiscard]] bool differ(Metric one, Metric other) const {
    return any([&](const CellResult& cell) { return cell[one].mean != cell[other].mean; });
  }
  [[nodiscard]] const std::string& key_of(Metric metric) const {
    return cells_.front().metrics->names[MetricLayout::of(metric)].name;
  }
  [[nodiscard]] std::string label_of(Metric metric) const { return spaced(key_of(metric)); }

  static Locator total(Metric metric) {
    return [metric](const CellResult& /*cell*/) { return MetricLayout::of(metric); };
  }
  static Locator named(std::string name) {
    return [name = std::move(name)](const CellResult& cell) { return cell.metrics->find(name); };
  }

  void add(SummaryRow row, const std::function<std::string(const CellResult&)>& figure) {
    row.figures.reserve(cells_.size());
    for (const CellResult& cell : cells_) row.figures.push_back(figure(cell));
    rows_.push_back(std::move(row));
  }

  void add_metric(SummaryRow row, const Locator& locate,
                  std::string (*figure)(const CellResult&, std::size_t) = figure_of) {
    add(std::move(row), [&](const CellResult& cell) {
      const std::optional<std::size_t> metric = locate(cell);
      return metric ? figure(cell, *metric) : "";
    });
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

  void add_part(SummarySection section, std::string_view prefix, const std::string& subject,
                const std::string& key) {
    const std::string name = fmt::format("{}.{}.{}", prefix, subject, key);
    add_metric({section, subject, spaced(key), name}, named(name));
  }

  /// Says so where there are more than a table can hold.
  template <class Item>
  void add_parts(SummarySection section, std::vector<Item> Scenario::* list, std::string_view prefix,
                 const std::vector<std::string>& keys) {
    const std::vector<std::string> subjects = subjects_of(cells_, list, kMostSubjects + 1);
    for (std::size_t i = 0; i < std::min(subjects.size(), kMostSubjects); ++i) {
      for (const std::string& key : keys) add_part(section, prefix, subjects[i], key);
    }
    if (subjects.size() > kMostSubjects) {
      add({section, "(more in JSON and CSV)"}, [](const CellResult& /*cell*/) { return ""; });
    }
  }

  void add_tasks() {
    if (!any([](const CellResult& cell) { return cell.cell.scenario.tasks.size() > 1; })) return;
    std::vector<std::string> keys{"succeeded"};
    for (const Metric metric :
         {Metric::Unfinished, Metric::Dropped, Metric::Failed, Metric::Lost, Metric::DuplicateEffects}) {
      if (occurs(metric)) keys.push_back(key_of(metric));
    }
    keys.insert(keys.end(), {"latency_mean", "latency_p50", "latency_p95", "wait_p95"});
    if (has_stretches()) keys.emplace_back("worst_latency_p95");
    add_parts(Section::Tasks, &Scenario::tasks, "tasks", keys);
  }

  void add_locks() {
    for (const std::string& task : subjects_of(cells_, &Scenario::tasks, kMostSubjects)) {
      const std::string name = fmt::format("locks.{}.contended", task);
      if (any([&](const CellResult& cell) { return cell.metrics->find(name).has_value(); }))
        add_metric({Section::Locks, task, "found held", name}, named(name));
    }
  }

  void add_queues() {
    std::vector<std::string> keys{"peak_ready", "peak_unacked"};
    // Otherwise they would repeat the totals, or the tasks.
    const auto mixes = [](const CellResult& cell) {
      const Scenario& scenario = cell.cell.scenario;
      const auto subjects = Routes{scenario}.subjects();
      return std::ranges::any_of(
          std::span{subjects}.last(scenario.queues.size()),
          [](const Routes::Subject& queue) { return !queue.routes.empty() && !queue.same_as; });
    };
    if (any(mixes)) keys.insert(keys.end(), {"latency_mean", "latency_p95"});
    if (any(mixes) && has_stretches()) keys.emplace_back("worst_latency_p95");
    add_parts(Section::Queues, &Scenario::queues, "queues", keys);
  }

  [[nodiscard]] bool has_stretches() const {
    return any([](const CellResult& cell) { return cell.cell.scenario.over_time.has_value(); });
  }

  [[nodiscard]] bool is_priced() const {
    return any([](const CellResult& cell) { return has_price(cell.cell.scenario); });
  }

  void add_worst() {
    if (has_stretches())
      add_metric({Section::Speed, {}, "worst latency p95", "worst_latency_p95"}, named("worst_latency_p95"));
  }

  void add_fleet() {
    if (!any([](const CellResult& cell) { return has_cost(cell.cell.scenario); })) return;
    std::vector<std::pair<std::string, FleetMetric>> figures{{"mean_replicas", FleetMetric::MeanReplicas},
                                                             {"peak_replicas", FleetMetric::PeakReplicas},
                                                             {"utilization", FleetMetric::Utilization},
                                                             {"worker_hours", FleetMetric::WorkerHours}};
    if (is_priced()) figures.emplace_back("cost", FleetMetric::Cost);
    std::vector<std::string> groups = subjects_of(cells_, &Scenario::groups, kMostSubjects);
    if (groups.size() > 1) groups.emplace_back();
    for (const std::string& group : groups) {
      for (const auto& figure : figures) {
        const auto locate = [&](const CellResult& cell) -> std::optional<std::size_t> {
          const Scenario& scenario = cell.cell.scenario;
          const auto found = std::ranges::find(scenario.groups, group, &WorkerGroup::name);
          if (found == scenario.groups.end() && !group.empty()) return std::nullopt;
          const auto index = static_cast<std::uint32_t>(found - scenario.groups.begin());
          return MetricLayout{scenario}.of(group.empty() ? kNone : index, figure.second);
        };
        const std::string name =
            group.empty() ? figure.first : fmt::format("workers.{}.{}", group, figure.first);
        add_metric({Section::Fleet, group.empty() ? "all" : group, spaced(figure.first), name}, locate);
      }
    }
  }

  void add_workers() {
    std::vector<std::string> workers;
    for (const CellResult& cell : cells_) {
      const std::vector<WorkerName>& all = cell.cell.scenario.workers;
      for (WorkerId id = 0; id < all.size() && workers.size() <= kMostWorkers; ++id) {
        if (!cell.is_unused_spare(id) && std::ranges::count(workers, all[id].name) == 0)
          workers.push_back(all[id].name);
      }
    }
    if (workers.size() <= kMostWorkers) {
      for (const std::string& worker : workers) {
        for (const char* key : {"completed", "busy", "utilization"})
          add_part(Section::Workers, "workers", worker, key);
      }
      return;
    }
    for (const std::string& group : subjects_of(cells_, &Scenario::groups, kMostSubjects)) {
      add_spread(group, "completed", WorkerMetric::Completed, Unit::Count);
      add_spread(group, "busy", WorkerMetric::Busy, Unit::Seconds);
      add_spread(group, "utilization", WorkerMetric::Utilization, Unit::Share);
    }
  }

  /// From the least to the most of a group's workers.
  void add_spread(const std::string& group, const std::string& label, WorkerMetric metric, Unit unit) {
    add({Section::Workers, "each of " + group, label}, [&](const CellResult& cell) -> std::string {
      const Scenario& scenario = cell.cell.scenario;
      const MetricLayout layout{scenario};
      double least = kNoSample;
      double most = kNoSample;
      for (WorkerId worker = 0; worker < scenario.workers.size(); ++worker) {
        if (scenario.groups[scenario.workers[worker].group].name != group || cell.is_unused_spare(worker))
          continue;
        least = std::fmin(least, cell.estimates[layout.of(worker, metric)].mean);
        most = std::fmax(most, cell.estimates[layout.of(worker, metric)].mean);
      }
      const std::string from = text::quantity(least, unit);
      const std::string to = text::quantity(most, unit);
      return from == to ? from : from + " to " + to;
    });
  }

  std::span<const CellResult> cells_;
  std::vector<SummaryRow> rows_;
};

}  // namespace

std::string_view name_of(SummarySection section) {
  constexpr std::array<std::string_view, 13> kNames{
      "Settings", "Messages",  "Executions", "Speed",  "Against the baseline",
      "Tasks",    "Locks",     "Workflows",  "Queues", "Workers",
      "Fleet",    "Resources", "Runs"};
  return kNames.at(static_cast<std::size_t>(section));
}

std::vector<SummaryRow> summary_rows(const ParameterColumns& parameters, std::span<const CellResult> cells,
                                     SummaryDepth depth) {
  if (cells.empty()) return {};
  RowBuilder builder{cells};
  builder.add_settings(parameters);
  switch (depth) {
    case SummaryDepth::Full: builder.add_full(); break;
    case SummaryDepth::Brief: builder.add_brief(); break;
    case SummaryDepth::Chosen: builder.add_chosen(); break;
  }
  builder.add_runs();
  return builder.take();
}

std::string describe(const Estimate& estimate, Unit unit) {
  const double above = estimate.high - estimate.mean;
  const double below = estimate.mean - estimate.low;
  if (estimate.mean == 0 || std::isnan(above)) return text::quantity(estimate.mean, unit);
  if (above <= estimate.mean && std::abs(above - below) <= 0.25 * above + 1e-9 * estimate.mean) {
    return text::with_margin(estimate.mean, std::max(above, below), unit);
  }
  // An interval this wide has no third digit worth reading.
  const auto roughly = [&](double value) {
    const double step = value > 0 ? std::pow(10.0, std::floor(std::log10(value)) - 1) : 1;
    return text::quantity(std::round(value / step) * step, unit);
  };
  return fmt::format("{} ({} to {})", text::quantity(estimate.mean, unit), roughly(estimate.low),
                     roughly(estimate.high));
}

}  // namespace acksim

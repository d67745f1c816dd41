#include "study/report/dashboard.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "study/explain/wait_remarks.hpp"
#include "study/metrics/notable.hpp"
#include "study/metrics/stretches.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"

namespace acksim::report {
namespace {

constexpr Time::rep kMostStretches = 360;
constexpr std::size_t kMostLines = 7;
constexpr double kLeastWaitShare = 0.005;

/// The scenario's own window if the page has room for it, and else the shortest round one.
Time stretch_for(const Scenario& scenario, Time end) {
  // A run makes sure of room for its stretches up to `until`, though it may end long before.
  const auto room = static_cast<Time::rep>(Stretches::kMostValues / (2 * MetricLayout{scenario}.size()) + 1);
  const Time least = std::max(end / kMostStretches, (scenario.until == kNever ? end : scenario.until) / room);
  if (scenario.window >= least) return *scenario.window;
  for (const Time round : std::to_array<Time>({1ms, 10ms, 50ms, 100ms, 250ms, 500ms, 1s, 2s, 5s, 10s, 15s,
                                               30s, 1min, 2min, 5min, 10min, 15min, 30min})) {
    if (round >= least) return round;
  }
  return std::chrono::ceil<std::chrono::hours>(least);
}

/// Counts, for each stretch, what befell the workers. No metric has that.
class WorkerEvents final : public Observer {
 public:
  WorkerEvents(std::size_t workers, Time stretch) : stretch_(stretch), is_killed_(workers) {}

  void note(const Fact& fact) override {
    if (fact.kind == FactKind::Signalled) {
      if (fact.signal == Signal::Kill && fact.target != Target::Child) is_killed_[fact.worker] = true;
      if (fact.signal != Signal::Kill && fact.reason == Reason::Deploy) count(deploys_, fact.time);
    } else if (fact.kind == FactKind::WorkerExited) {
      if (is_killed_[fact.worker] || is_unplanned({.reason = fact.reason})) count(crashes_, fact.time);
    } else if (fact.kind == FactKind::WorkerReady) {
      is_killed_[fact.worker] = false;
    } else if (fact.kind == FactKind::Ended && fact.outcome == Outcome::Killed) {
      count(killed_, fact.time);
    }
  }

  [[nodiscard]] std::vector<Dashboard::Line> lines() const { return {deploys_, crashes_, killed_}; }

 private:
  void count(Dashboard::Line& line, Time time) const {
    const auto stretch = static_cast<std::size_t>(std::max(time, Time{}) / stretch_);
    line.values.resize(std::max(line.values.size(), stretch + 1));
    ++line.values[stretch];
  }

  Time stretch_;
  std::vector<bool> is_killed_;
  Dashboard::Line deploys_{"workers stopped by a deploy"};
  Dashboard::Line crashes_{"worker crashes"};
  Dashboard::Line killed_{"executions killed"};
};

double peak_of(const Dashboard::Line& line) {
  return std::accumulate(line.values.begin(), line.values.end(), 0.0,
                         [](double most, double value) { return std::fmax(most, value); });
}

/// Reads lines off a run's series.
class SeriesReader {
 public:
  SeriesReader(const MetricLayout& layout, const RunResult& result)
      : series_(result.series), width_(layout.size_of_stretch()) {}

  [[nodiscard]] Dashboard::Line line(std::string name, std::size_t place) const {
    Dashboard::Line line{std::move(name)};
    for (; place < series_.size(); place += width_) line.values.push_back(series_[place]);
    return line;
  }

  /// The last stretch is left out, since the run's end cuts it short.
  [[nodiscard]] Dashboard::Line rate(std::string name, Metric count, Time stretch) const {
    Dashboard::Line rate = line(std::move(name), MetricLayout::of(count));
    for (double& value : rate.values) value /= seconds(stretch);
    if (!rate.values.empty()) rate.values.back() = kNoSample;
    return rate;
  }

  /// A line for each of the tasks, queues or groups; of many, those with the highest peaks.
  [[nodiscard]] Dashboard::Chart chart(std::string label, Unit unit, const auto& subjects,
                                       auto place_of) const {
    Dashboard::Chart chart{std::move(label), unit};
    for (std::uint32_t id = 0; id < subjects.size(); ++id)
      chart.lines.push_back(line(subjects[id].name, place_of(id)));
    if (chart.lines.size() <= kMostLines) return chart;
    std::ranges::stable_sort(chart.lines, std::greater{}, peak_of);
    chart.lines.resize(kMostLines);
    chart.label += " (the highest " + text::number(kMostLines) + " of " + text::number(subjects.size()) + ")";
    return chart;
  }

 private:
  const std::vector<double>& series_;
  std::size_t width_;
};

std::vector<Dashboard::Chart> charts_of(const Scenario& scenario, const SeriesReader& series, Time stretch) {
  const MetricLayout layout{scenario};
  const auto of = [&](auto metric) {
    return [&layout, metric](std::uint32_t id) { return layout.of(id, metric); };
  };
  std::vector<Dashboard::Chart> charts{
      series.chart("Ready: the peak in each queue", Unit::Count, scenario.queues, of(QueueMetric::PeakReady)),
      series.chart("Latency p95 of each task, by time of publish", Unit::Seconds, scenario.tasks,
                   of(Metric::LatencyP95)),
      series.chart("Unacked: the peak in each queue", Unit::Count, scenario.queues,
                   of(QueueMetric::PeakUnacked)),
      {"Messages per second",
       Unit::PerSecond,
       {series.rate("published", Metric::Published, stretch),
        series.rate("succeeded", Metric::Succeeded, stretch)}},
      series.chart("Replicas: the mean in each group of workers", Unit::Amount, scenario.groups,
                   of(FleetMetric::MeanReplicas)),
      series.chart("Share of the slots that are busy", Unit::Share, scenario.groups,
                   of(FleetMetric::Utilization))};
  for (std::size_t chart = 0; chart < 3; ++chart) charts[chart].names_peak = true;
  return charts;
}

std::vector<Dashboard::Wait> waits_of(const RunResult& result) {
  std::vector<Dashboard::Wait> waits;
  for (std::size_t index = 0; index < kWaitCauses; ++index) {
    const auto cause = static_cast<WaitCause>(index);
    if (const double share = result[share_of(cause)]; share >= kLeastWaitShare)
      waits.push_back({std::string{explain::clause_of(cause)}, share});
  }
  std::ranges::stable_sort(waits, std::greater{}, &Dashboard::Wait::share);
  return waits;
}

}  // namespace

Dashboard dashboard_of(Scenario scenario, const NotableRun& run, const std::atomic<bool>* interrupt) {
  const Time stretch = stretch_for(scenario, run.result.ending.time);
  scenario.over_time = OverTime{stretch};
  WorkerEvents events{scenario.workers.size(), stretch};
  const RunResult result = Simulation{scenario, interrupt}.run(run.replication, events);
  const SeriesReader series{MetricLayout{scenario}, result};
  Dashboard dashboard{.stretch = stretch,
                      .charts = charts_of(scenario, series, stretch),
                      .events = events.lines(),
                      .mean_wait = result[Metric::TotalWaitMean],
                      .waits = waits_of(result)};
  for (const auto& [metric, name] : {std::pair{Metric::Lost, "messages lost"},
                                     {Metric::DuplicateEffects, "duplicate commits"},
                                     {Metric::DuplicateExternalEffects, "duplicate external effects"},
                                     {Metric::Dropped, "messages dropped"},
                                     {Metric::Failed, "messages failed"}})
    dashboard.events.push_back(series.line(name, MetricLayout::of(metric)));
  std::erase_if(dashboard.events, [](const Dashboard::Line& line) { return peak_of(line) == 0; });
  return dashboard;
}

}  // namespace acksim::report

#include "study/report/dashboard.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "study/explain/wait_remarks.hpp"
#include "study/metrics/notable.hpp"
#include "study/run/over_time.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"

namespace acksim::report {
namespace {

constexpr std::size_t kMostLines = 7;
constexpr double kLeastWaitShare = 0.005;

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
  const auto is_cpu = [](const auto& resource) { return resource.kind == workload::ResourceKind::Cpu; };
  if (std::ranges::any_of(scenario.resources, is_cpu)) {
    charts.push_back(series.chart("CPU cores in use by each group of workers", Unit::Amount, scenario.groups,
                                  of(GroupUseMetric::CpuCores)));
  }
  if (!std::ranges::all_of(scenario.resources, is_cpu)) {
    charts.push_back(series.chart("Executions that wait for each resource: the peak", Unit::Amount,
                                  scenario.resources, of(ResourceMetric::PeakWaiting)));
  }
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

DashboardRecorder::DashboardRecorder(const Scenario& scenario, const NotableRun& run)
    : scenario_(scenario),
      run_(run),
      stretch_(window_for_charts(scenario, run.result.ending.time)),
      is_killed_(scenario.workers.size()) {}

Interest DashboardRecorder::interest() const {
  // A kill counts against its worker in the highlights.
  const bool may_kill = !run_.result.highlights.workers.empty();
  return {FactKinds::about_workers() | (may_kill ? FactKinds{FactKind::Ended} : FactKinds{})};
}

void DashboardRecorder::note(const Fact& fact) {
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

void DashboardRecorder::count(Dashboard::Line& line, Time time) const {
  const auto stretch = static_cast<std::size_t>(std::max(time, Time{}) / stretch_);
  line.values.resize(std::max(line.values.size(), stretch + 1));
  ++line.values[stretch];
}

Dashboard DashboardRecorder::dashboard(const std::atomic<bool>* interrupt) const {
  Scenario scenario = scenario_;
  scenario.over_time = OverTime{stretch_};
  Simulation again{scenario, interrupt};
  const RunResult& result = run_.window == stretch_ ? run_.result : again.run(run_.replication);
  const SeriesReader series{MetricLayout{scenario}, result};
  Dashboard dashboard{.stretch = stretch_,
                      .charts = charts_of(scenario, series, stretch_),
                      .events = {deploys_, crashes_, killed_},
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

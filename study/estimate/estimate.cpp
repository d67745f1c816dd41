#include "study/estimate/estimate.hpp"

#include <cmath>

#include <fmt/format.h>

#include "models/theory/analysis.hpp"
#include "study/run/run.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

/// Lists the figures of one cell, subject by subject.
class FigureList {
 public:
  FigureList(const Scenario& scenario, const theory::Analysis& analysis, const CellResult* run)
      : scenario_(scenario), analysis_(analysis), run_(run) {}

  std::vector<TheoryFigure> list() && {
    add_totals();
    for (QueueId queue = 0; queue < scenario_.queues.size(); ++queue) add_queue(queue);
    for (TaskId task = 0; task < scenario_.tasks.size(); ++task) add_task(task);
    for (std::uint32_t group = 0; group < scenario_.groups.size(); ++group) add_group(group);
    return std::move(figures_);
  }

 private:
  void begin(std::string_view table, std::string_view noun, const std::string& name) {
    prefix_ = fmt::format("{}.{}.", table, name);
    subject_ = fmt::format("{} {}", noun, name);
  }

  /// A figure that neither side has is left out.
  void add(TheoryFigure figure) {
    if (std::isnan(figure.theory) && std::isnan(figure.simulated.mean)) return;
    figure.name = prefix_ + figure.name;
    figure.subject = subject_;
    figures_.push_back(std::move(figure));
  }

  [[nodiscard]] Estimate simulated(std::size_t metric) const {
    return run_ != nullptr ? run_->estimates[metric] : Estimate{};
  }

  [[nodiscard]] Estimate per_message(TaskId task, Metric metric) const {
    const Estimate count = simulated(MetricLayout::of(task, metric));
    const double published = simulated(MetricLayout::of(task, Metric::Published)).mean;
    return {count.mean / published, count.low / published, count.high / published};
  }

  void add_totals() {
    const Estimate throughput = simulated(MetricLayout::of(Metric::Throughput));
    const std::string basis = analysis_.bottleneck.empty() ? "" : "set by " + analysis_.bottleneck;
    if (analysis_.steady) add({"arrival_rate", {}, "arrivals", Unit::PerSecond, analysis_.messages});
    add({.name = "stability_limit",
         .label = "stability limit",
         .unit = Unit::PerSecond,
         .theory = analysis_.top_rate,
         .basis = basis});
    add({.name = "throughput",
         .label = "throughput",
         .unit = Unit::PerSecond,
         .theory = analysis_.throughput,
         .simulated = throughput,
         .basis = analysis_.steady || std::isnan(analysis_.throughput) ? "" : "at best"});
    if (analysis_.steady) return;
    const double drain = analysis_.messages / analysis_.top_rate;
    add({.name = "elapsed",
         .label = "drain time",
         .unit = Unit::Seconds,
         .theory = drain,
         .simulated = simulated(MetricLayout::of(Metric::Elapsed)),
         .basis = std::isnan(drain) ? "" : "at best"});
  }

  void add_queue(QueueId queue) {
    const theory::QueueTheory& theory = analysis_.queues[queue];
    if (theory.entries == 0) return;
    begin("queues", "queue", scenario_.queues[queue].name);
    const std::string basis = "of " + theory.limited_by;
    if (analysis_.steady) {
      add({.name = "arrival_rate",
           .label = "arrivals",
           .unit = Unit::PerSecond,
           .theory = theory.entries,
           .basis = "with retries and dead letters"});
      add({.name = "load", .label = "load", .unit = Unit::Share, .theory = theory.load, .basis = basis});
    } else {
      add({.name = "arrivals",
           .label = "arrivals",
           .theory = theory.entries,
           .basis = "with retries and dead letters"});
      add({.name = "work", .label = "load", .unit = Unit::Seconds, .theory = theory.load, .basis = basis});
    }
  }

  void add_task(TaskId task) {
    const theory::TaskTheory& theory = analysis_.tasks[task];
    const theory::Wait& wait = theory.wait;
    begin("tasks", "task", scenario_.tasks[task].name);
    add({.name = "amplification",
         .label = "executions a message",
         .theory = theory.executions,
         .simulated = per_message(task, Metric::Executions)});
    add({.name = "success_share",
         .label = "succeeded",
         .unit = Unit::Share,
         .theory = theory.succeeded,
         .simulated = per_message(task, Metric::Succeeded)});
    const std::string basis = std::isnan(wait.mean) ? "does not apply"
                                                    : fmt::format("{}, {}", name_of(wait.method),
                                                                  wait.exact ? "exact" : "approximate");
    add({"wait_mean",
         {},
         "mean wait",
         Unit::Seconds,
         wait.mean,

         simulated(MetricLayout::of(task, Metric::WaitMean)),
         basis});
    if (std::isnan(theory.latency)) return;
    add({.name = "latency_mean",
         .label = "mean latency",
         .unit = Unit::Seconds,
         .theory = theory.latency,
         .simulated = simulated(MetricLayout::of(task, Metric::LatencyMean))});
  }

  void add_group(std::uint32_t index) {
    const theory::GroupTheory& theory = analysis_.groups[index];
    const WorkerGroup& group = scenario_.groups[index];
    begin("workers", "workers", group.name);
    add({.name = "utilization",
         .label = "utilization",
         .unit = Unit::Share,
         .theory = theory.utilization,
         .simulated = {mean_utilization(index)}});
    add({.name = "most_utilization",
         .label = "at most",
         .unit = Unit::Share,
         .theory = theory.most_utilization,
         .basis = "on a standing backlog"});
    add({.name = "buffer_wait",
         .label = "wait in the buffer",
         .unit = Unit::Seconds,
         .theory = theory.buffer_wait,
         .basis = "on a standing backlog"});
    const bool celery = group.kind == WorkerKind::Celery;
    const std::int64_t now = celery ? group.celery.worker_prefetch_multiplier : group.consumer.prefetch;
    add({.name = celery ? "least_prefetch_multiplier" : "least_prefetch",
         .label = celery ? "least multiplier" : "least prefetch",
         .theory = theory.least_prefetch,
         .basis = fmt::format("hides the round trip; now {}", now == 0 ? "unlimited" : fmt::to_string(now))});
  }

  [[nodiscard]] double mean_utilization(std::uint32_t group) const {
    const MetricLayout layout{scenario_};
    double sum = 0;
    double workers = 0;
    for (WorkerId worker = 0; worker < scenario_.workers.size(); ++worker) {
      if (scenario_.workers[worker].group != group) continue;
      sum += simulated(layout.of(worker, WorkerMetric::Utilization)).mean;
      ++workers;
    }
    return sum / workers;
  }

  const Scenario& scenario_;
  const theory::Analysis& analysis_;
  const CellResult* run_;
  std::string prefix_;
  std::string subject_;
  std::vector<TheoryFigure> figures_;
};

CellTheory theory_of(const Cell& cell, const CellResult* run) {
  theory::Analysis analysis = theory::analyse(cell.scenario);
  return {.name = cell.name,
          .parameters = cell.parameters,
          .replications = run != nullptr ? run->replications : 0,
          .figures = FigureList{cell.scenario, analysis, run}.list(),
          .assumptions = std::move(analysis.assumptions),
          .gaps = std::move(analysis.gaps)};
}

}  // namespace

std::vector<CellTheory> estimate(const Document& document, const EstimateOptions& options) {
  if (document.cell_count() > kMostEstimatedCells) {
    throw InputError{{document.name()},
                     fmt::format("{} are too many to estimate",
                                 text::counted(static_cast<double>(document.cell_count()), "cell")),
                     fmt::format("sweep at most {}, or use acksim run", text::number(kMostEstimatedCells))};
  }
  std::vector<CellTheory> cells;
  if (options.simulate) {
    run_cells(document, {.jobs = options.jobs, .interrupt = options.interrupt, .progress = options.progress},
              [&](const CellResult& result) { cells.push_back(theory_of(result.cell, &result)); });
    return cells;
  }
  for (std::size_t index = 0; index < document.cell_count(); ++index) {
    if (options.interrupt != nullptr && options.interrupt->load()) break;
    cells.push_back(theory_of(document.cell(index), nullptr));
    if (options.progress) options.progress(static_cast<double>(cells.size()));
  }
  return cells;
}

}  // namespace acksim

#include "study/estimate/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <memory>

#include <fmt/format.h>

#include "models/settings/follow_ups.hpp"
#include "sim/interrupt.hpp"
#include "study/estimate/backlog.hpp"
#include "study/run/run.hpp"
#include "study/text/words.hpp"
#include "study/theory/analysis.hpp"

namespace acksim {
namespace {

/// Lists the figures of one cell, subject by subject.
class FigureList {
 public:
  FigureList(const Description& description, const theory::Analysis& analysis, const CellResult* run,
             const BacklogFigures* backlog)
      : description_(description),
        scenario_(description.scenario),
        analysis_(analysis),
        run_(run),
        backlog_(backlog) {}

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
         .simulated = backlog_ != nullptr ? backlog_->top_rate : Estimate{},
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
    const bool steady = analysis_.steady;
    add({.name = steady ? "arrival_rate" : "arrivals",
         .label = "arrivals",
         .unit = steady ? Unit::PerSecond : Unit::Count,
         .theory = theory.entries,
         .basis = "with retries and dead letters"});
    add({.name = steady ? "load" : "work",
         .label = "load",
         .unit = steady ? Unit::Share : Unit::Seconds,
         .theory = theory.load,
         .simulated = backlog_ != nullptr ? backlog_->loads[queue] : Estimate{},
         .basis = theory.limited_by.empty() ? "" : "of " + theory.limited_by});
  }

  void add_messages(TaskId task) {
    const Estimate count = simulated(MetricLayout::of(task, Metric::Published));
    const double span = analysis_.steady ? simulated(MetricLayout::of(Metric::Elapsed)).mean : 1;
    add({.name = analysis_.steady ? "arrival_rate" : "published",
         .label = "messages",
         .unit = analysis_.steady ? Unit::PerSecond : Unit::Count,
         .theory = analysis_.tasks[task].messages,
         .simulated = {count.mean / span, count.low / span, count.high / span},
         .basis = "with those that tasks publish"});
  }

  void add_task(TaskId task) {
    const theory::TaskTheory& theory = analysis_.tasks[task];
    const theory::Wait& wait = theory.wait;
    begin("tasks", "task", scenario_.tasks[task].name);
    if (workload::has_follow_ups(scenario_)) add_messages(task);
    add({.name = "amplification",
         .label = "executions per message",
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
    add({.name = "wait_mean",
         .label = "mean wait",
         .unit = Unit::Seconds,
         .theory = wait.mean,
         .simulated = simulated(MetricLayout::of(task, Metric::WaitMean)),
         .basis = basis});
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
    const bool is_per_slot = description_.groups[index].is_prefetch_per_slot;
    const std::int64_t now = description_.groups[index].prefetch;
    add({.name = is_per_slot ? "least_prefetch_multiplier" : "least_prefetch",
         .label = is_per_slot ? "least multiplier" : "least prefetch",
         .theory = theory.least_prefetch,
         .simulated = {backlog_ != nullptr ? backlog_->least_prefetches[index] : kNoSample},
         .basis = fmt::format("hides the round trip; now {}", now == 0 ? "unlimited" : fmt::to_string(now))});
  }

  [[nodiscard]] double mean_utilization(std::uint32_t group) const {
    return simulated(MetricLayout{scenario_}.of(group, FleetMetric::Utilization)).mean;
  }

  const Description& description_;
  const Scenario& scenario_;
  const theory::Analysis& analysis_;
  const CellResult* run_;  // Null if nothing was simulated, as is the next.
  const BacklogFigures* backlog_;
  std::string prefix_;
  std::string subject_;
  std::vector<TheoryFigure> figures_;
};

CellTheory theory_of(const Cell& cell, const CellResult* run, const std::atomic<bool>* interrupt) {
  const Description description{cell.scenario};
  theory::Analysis analysis = theory::analyse(description);
  BacklogFigures backlog;
  if (run != nullptr) {
    backlog = simulate_backlog(description, analysis, interrupt);
    analysis.assumptions.emplace_back(
        "The stability limit, the loads and the least prefetch are simulated on a standing backlog, without "
        "faults, countdowns, expiry or timeouts. There, a prefetch is enough at 99% of the best throughput.");
  }
  return {.name = cell.name,
          .parameters = cell.parameters,
          .replications = run != nullptr ? run->replications : 0,
          .figures = FigureList{description, analysis, run, run != nullptr ? &backlog : nullptr}.list(),
          .assumptions = std::move(analysis.assumptions),
          .gaps = std::move(analysis.gaps)};
}

/// Works out the theory and the backlog of each cell on the thread that ran it.
class TheoryBatch final : public CellBatch {
 public:
  TheoryBatch(std::vector<CellTheory>& all, const std::atomic<bool>* interrupt)
      : all_(&all), interrupt_(interrupt) {}

  void add(CellResult&& result) override { cells_.push_back(theory_of(result.cell, &result, interrupt_)); }
  void deliver() override {
    if (!is_raised(interrupt_)) std::ranges::move(cells_, std::back_inserter(*all_));
  }

 private:
  std::vector<CellTheory>* all_;
  const std::atomic<bool>* interrupt_;
  std::vector<CellTheory> cells_;
};

}  // namespace

std::vector<CellTheory> estimate(const Document& document, const EstimateOptions& options) {
  if (document.cell_count() > kMostEstimatedCells) {
    throw InputError{{document.name()},
                     fmt::format("{} are too many to estimate", text::counted(document.cell_count(), "cell")),
                     fmt::format("sweep at most {}, or use acksim run", text::number(kMostEstimatedCells))};
  }
  std::vector<CellTheory> cells;
  if (options.simulate) {
    run_batches(document,
                {.jobs = options.jobs, .interrupt = options.interrupt, .progress = options.progress},
                [&] { return std::make_unique<TheoryBatch>(cells, options.interrupt); });
    return cells;
  }
  for (std::size_t index = 0; index < document.cell_count(); ++index) {
    if (is_raised(options.interrupt)) break;
    cells.push_back(theory_of(document.cell(index), nullptr, options.interrupt));
    if (options.progress) options.progress(static_cast<double>(cells.size()));
  }
  return cells;
}

}  // namespace acksim

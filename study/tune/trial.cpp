#include "study/tune/trial.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "sim/interrupt.hpp"
#include "study/run/in_order.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim::tune {
namespace {

/// Where the question's metrics stand among one setting's; unset for a worker that it does not have.
std::vector<std::optional<std::size_t>> places_of(const Question& question, const MetricSet& known) {
  std::vector<std::optional<std::size_t>> places;
  places.reserve(question.metrics.size());
  for (const MetricName& metric : question.metrics) places.push_back(known.find(metric.name));
  return places;
}

std::string_view defect_of(const Endings& endings, bool may_leave_work) {
  const Stop stop = endings.stop();
  if (stop == Stop::Loop || endings.looping > 0) return "a message loops without end";
  if (stop == Stop::TooMany || stop == Stop::TooLong) return "it does not end";
  if (stop == Stop::Backlog || endings.is_unsteady()) return kBacklogGrows;
  if (endings.left_without_workers > 0 && !may_leave_work) return "a queue is left without workers";
  return stop == Stop::Stuck && !may_leave_work ? "it gets stuck with messages left" : "";
}

/// The question's figures over the runs of one scenario.
class Runs {
 public:
  Runs(const Question& question, const Scenario& scenario, MetricSets& sets)
      : question_(question),
        scenario_(scenario),
        places_(places_of(question, *sets.of(scenario))),
        tally_(places_.size() + kOfFleet.size() + FleetUse::kHarms.size()),
        sums_(places_.size()) {}

  [[nodiscard]] std::int64_t count() const { return tally_.runs(); }
  [[nodiscard]] std::optional<std::size_t> place_of(std::size_t metric) const { return places_[metric]; }
  [[nodiscard]] double sum_of(std::size_t metric) const { return sums_[metric]; }

  void add(const RunResult& result) {
    std::vector<double> row;
    for (const auto& place : places_) row.push_back(place ? result.values[*place] : kNoSample);
    for (std::size_t metric = 0; metric < places_.size(); ++metric)
      sums_[metric] += std::fmax(row[metric], 0);
    const MetricLayout layout{scenario_};
    for (const FleetMetric metric : kOfFleet) row.push_back(result.values[layout.of(kNone, metric)]);
    for (const Metric metric : FleetUse::kHarms) row.push_back(result[metric]);
    tally_.add(row);
    endings_.count(result);
    published_ += static_cast<std::int64_t>(result[Metric::Published]);
    const auto holds = [&](const Requirement& one) { return one.line.bound.holds(row[one.metric]); };
    misses_ += std::ranges::all_of(question_.requirements, holds) ? 0 : 1;
  }

  /// Runs the replications up to this one.
  void add_up_to(std::int64_t last, std::size_t jobs, const std::atomic<bool>* interrupt) {
    const std::int64_t before = count();
    std::vector<std::optional<Simulation>> of_threads(jobs);
    run_in_order(static_cast<std::size_t>(last - before), jobs, 1,
                 [&](std::size_t thread, std::size_t index, std::size_t) -> BatchDelivery {
                   std::optional<Simulation>& simulation = of_threads[thread];
                   if (!simulation) simulation.emplace(scenario_, interrupt);
                   return [this, interrupt,
                           result = simulation->run(before + static_cast<std::int64_t>(index) + 1)] {
                     add(result);
                     return !is_raised(interrupt);
                   };
                 });
  }

  /// Unless it was interrupted, it is in full and has its objections.
  [[nodiscard]] Trial judged(Setting setting, const std::atomic<bool>* interrupt) const {
    Trial trial{.setting = setting, .messages = published_, .published = published_};
    if (is_raised(interrupt)) return trial;
    trial.in_full = true;
    trial.runs = count();
    trial.misses = misses_;
    for (std::size_t metric = 0; metric < places_.size(); ++metric)
      trial.figures.push_back(tally_.estimate(metric, question_.metrics[metric].unit));
    const auto of_fleet = [&](std::size_t which) {
      return tally_.estimate(places_.size() + which, Unit::Amount).mean;
    };
    trial.fleet = {of_fleet(0), of_fleet(1), of_fleet(2), {of_fleet(3), of_fleet(4), of_fleet(5)}};

    const bool may_leave_work = std::ranges::any_of(
        question_.requirements,
        [](const Requirement& requirement) { return requirement.line.metric == "unfinished"; });
    trial.objection = trial.defect = defect_of(endings_, may_leave_work);
    for (const auto& [metric, line] : question_.requirements) {
      if (!trial.objection.empty() || line.bound.holds(trial.figures[metric].mean)) continue;
      trial.objection = fmt::format("misses {} {}", line.metric, line.bound.text);
    }
    for (const Goal& goal : question_.goals) {
      if (trial.objection.empty() && goal.metric && std::isnan(trial.figures[*goal.metric].mean))
        trial.objection = fmt::format("{} has no sample", goal.name);
    }
    return trial;
  }

 private:
  static constexpr std::array kOfFleet{FleetMetric::Cost, FleetMetric::WorkerHours,
                                       FleetMetric::PeakReplicas};

  const Question& question_;
  const Scenario& scenario_;
  std::vector<std::optional<std::size_t>> places_;
  Tally tally_;  // Of the question's metrics, and then of the fleet.
  std::vector<double> sums_;
  Endings endings_;
  std::int64_t published_ = 0;
  std::int64_t misses_ = 0;
};

std::int64_t runs_of(const Scenario& scenario) { return is_random(scenario) ? scenario.replications : 1; }

Trial invalid(Setting setting, std::string refusal) {
  return {.setting = setting, .is_invalid = true, .lasted = -1, .objection = std::move(refusal)};
}

}  // namespace

Trial TrialRunner::run(Setting setting, std::span<const Ceiling> ceilings) const {
  if (std::string refusal = question_.refusal(setting); !refusal.empty())
    return invalid(setting, std::move(refusal));
  const Scenario scenario = question_.scenario(setting);
  const std::int64_t replications = runs_of(scenario);
  Runs runs{question_, scenario, sets_};
  std::vector<Ceiling> placed;
  for (const Ceiling& ceiling : ceilings) {
    if (const auto place = runs.place_of(ceiling.metric)) placed.push_back({*place, ceiling.most});
  }

  Trial trial{.setting = setting};
  Simulation simulation{scenario, interrupt_};
  const auto counted = [&](const RunResult& result) -> const RunResult& {
    trial.messages += static_cast<std::int64_t>(result[Metric::Published]);
    return result;
  };

  // If every run passes a ceiling, so does their mean. If one stays below, all must be run in full.
  std::int64_t whole_run = 0;
  RunResult whole;
  if (EarlyStop early_stop{scenario, placed}; early_stop.has_work()) {
    double lasted = 0;
    for (std::int64_t replication = 1; whole_run == 0; ++replication) {
      early_stop.next_run();
      const RunResult& result = counted(simulation.run(replication, early_stop));
      lasted += early_stop.progress();
      trial.lasted = lasted / static_cast<double>(replication);
      if (is_raised(interrupt_)) return trial;
      if (!early_stop.has_seen_enough()) {
        whole_run = replication;
        whole = result;
      } else if (replication == replications || early_stop.has_ruled_out(replications)) {
        return trial;
      }
    }
  }

  for (std::int64_t replication = 1; replication <= replications && !is_raised(interrupt_); ++replication) {
    runs.add(replication == whole_run ? whole : counted(simulation.run(replication)));
    // No metric is negative, so the runs to come cannot bring a sum back down.
    for (const auto& [metric, most] : ceilings) {
      if (replication == replications ||
          runs.sum_of(metric) <= most * kForgiven * static_cast<double>(replications))
        continue;
      trial.lasted = most * static_cast<double>(replication) / runs.sum_of(metric);
      return trial;
    }
  }
  Trial whole_trial = runs.judged(setting, interrupt_);
  whole_trial.messages = trial.messages;
  return whole_trial;
}

Trial TrialRunner::screen(Setting setting, std::int64_t part) const {
  if (std::string refusal = question_.refusal(setting); !refusal.empty())
    return invalid(setting, std::move(refusal));
  Scenario scenario = question_.scenario(setting);
  if (scenario.until != kNever) scenario.until /= part;
  scenario.warmup /= part;
  for (Task& task : scenario.tasks) {
    if (task.count != kUnlimited) task.count = (task.count + part - 1) / part;
  }
  Runs runs{question_, scenario, sets_};
  runs.add_up_to(1, 1, interrupt_);
  return runs.judged(setting, interrupt_);
}

Trial TrialRunner::confirm(Setting setting, std::int64_t seed, std::int64_t replications, bool may_stop_early,
                           std::size_t jobs) const {
  Scenario scenario = question_.scenario(setting);
  scenario.seed = seed;
  Runs runs{question_, scenario, sets_};
  for (std::int64_t enough = 2; may_stop_early && enough <= 4; enough *= 2) {
    runs.add_up_to(enough, jobs, interrupt_);
    Trial trial = runs.judged(setting, interrupt_);
    const auto is_clear = [&](const Requirement& one) {
      return one.line.bound.holds(trial.figures[one.metric].low) &&
             one.line.bound.holds(trial.figures[one.metric].high);
    };
    if (!trial.in_full || (trial.is_feasible() && std::ranges::all_of(question_.requirements, is_clear)))
      return trial;
  }
  runs.add_up_to(replications, jobs, interrupt_);
  return runs.judged(setting, interrupt_);
}

Trial TrialRunner::today(std::size_t jobs) const {
  try {
    const Scenario scenario = question_.scenario(std::nullopt);
    Runs runs{question_, scenario, sets_};
    runs.add_up_to(runs_of(scenario), jobs, interrupt_);
    return runs.judged(0, interrupt_);
  } catch (const InputError& error) {
    return invalid(0, error.cause());
  }
}

}  // namespace acksim::tune

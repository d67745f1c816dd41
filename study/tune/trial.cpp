#include "study/tune/trial.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/interrupt.hpp"
#include "study/run/run.hpp"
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
  if (stop == Stop::Backlog || endings.is_unsteady()) return "the backlog grows";
  if (endings.left_without_workers > 0 && !may_leave_work) return "a queue is left without workers";
  return stop == Stop::Stuck && !may_leave_work ? "it gets stuck with messages left" : "";
}

}  // namespace

Trial TrialRunner::run(Setting setting, std::span<const Ceiling> ceilings) const {
  if (std::string refusal = question_.refusal(setting); !refusal.empty())
    return {.setting = setting, .is_invalid = true, .lasted = -1, .objection = std::move(refusal)};
  const Scenario scenario = question_.cell(setting).scenario;
  const std::int64_t replications = is_random(scenario) ? scenario.replications : 1;
  const auto places = places_of(question_, *sets_.of(scenario));
  std::vector<Ceiling> placed;
  for (const Ceiling& ceiling : ceilings) {
    if (const auto place = places[ceiling.metric]) placed.push_back({*place, ceiling.most});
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

  Tally tally{places.size()};
  Endings endings;
  std::vector<double> row(places.size());
  for (std::int64_t replication = 1; replication <= replications && !is_raised(interrupt_); ++replication) {
    const RunResult& result = replication == whole_run ? whole : counted(simulation.run(replication));
    std::ranges::transform(places, row.begin(),
                           [&](const auto& place) { return place ? result.values[*place] : kNoSample; });
    tally.add(row);
    trial.published += static_cast<std::int64_t>(result[Metric::Published]);
    endings.count(result);
  }
  if (is_raised(interrupt_)) return trial;
  for (std::size_t metric = 0; metric < places.size(); ++metric) {
    trial.figures.push_back(tally.estimate(metric, question_.metrics[metric].unit));
  }
  judge(trial, endings);
  return trial;
}

Trial TrialRunner::confirm(Setting setting, std::int64_t seed, std::int64_t replications,
                           std::size_t jobs) const {
  Cell cell = question_.cell(setting);
  cell.expect = nullptr;
  cell.scenario.seed = seed;
  cell.scenario.replications = replications;
  Trial trial{.setting = setting};
  const std::optional<CellResult> result = run_cell(std::move(cell), {.jobs = jobs, .interrupt = interrupt_});
  if (!result) return trial;
  trial.messages = std::llround((*result)[Metric::Published].mean * static_cast<double>(replications));
  for (const auto& place : places_of(question_, *result->metrics))
    trial.figures.push_back(place ? result->estimates[*place] : Estimate{});
  judge(trial, result->endings);
  return trial;
}

void TrialRunner::judge(Trial& trial, const Endings& endings) const {
  const bool may_leave_work = std::ranges::any_of(question_.requirements, [](const Requirement& requirement) {
    return requirement.line.metric == "unfinished";
  });
  trial.in_full = true;
  trial.lasted = 1;
  trial.objection = trial.defect = defect_of(endings, may_leave_work);
  for (const auto& [metric, line] : question_.requirements) {
    if (!trial.objection.empty() || line.bound.holds(trial.figures[metric].mean)) continue;
    trial.objection = fmt::format("misses {} {}", line.metric, line.bound.text);
  }
  for (const Goal& goal : question_.goals) {
    if (trial.objection.empty() && goal.metric && std::isnan(trial.figures[*goal.metric].mean)) {
      trial.objection = fmt::format("{} has no sample", goal.name);
    }
  }
}

}  // namespace acksim::tune

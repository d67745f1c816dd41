#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/formats/path.hpp"
#include "models/scenario/writer.hpp"
#include "study/text/words.hpp"
#include "validation/compare/causes/diagnosis.hpp"
#include "validation/compare/runs/stretch.hpp"

namespace acksim::validation {

Cause stretched_durations(const Scenario& scenario, std::span<const Task> tasks, double factor) {
  const std::string jobs = tasks.size() == scenario.tasks.size() ? "jobs" : "jobs of " + tasks.front().name;
  Cause cause{.kind = "durations",
              .sentence = fmt::format("{} took {:.0f}% {} than stated", jobs, 100 * std::abs(factor - 1),
                                      factor > 1 ? "longer" : "less time")};
  const Value settings = to_value(scenario);
  for (const Task& task : tasks) {
    const Path path{"tasks", task.name, "duration"};
    if (const Value* duration = value_at(settings, path))
      cause.changes.push_back({spell_path(path), stretched(*duration, std::min(factor, 1e6))});
  }
  return cause;
}

Cause duration_cause(const Scenario& scenario, const Evidence& evidence, const Ensemble& ensemble,
                     std::size_t task) {
  const bool is_pooled = !evidence.view.by_task;
  const std::string& name = scenario.tasks[task].name;
  const auto typical = [&](const ObservedRun& run) { return run.durations[task].mean_below_top(0.03); };
  const double measured =
      Sample::of(evidence.runs, [&](const RealRun& run) { return typical(run.summary); }).median();
  const double expected = ensemble.predicted(typical);
  // A short job's length is partly overhead, which does not stretch.
  const double slowdown =
      scenario.groups.empty() ? 1 : std::ranges::max(scenario.groups, {}, &WorkerGroup::slowdown).slowdown;
  const double work =
      is_pooled ? expected : std::min(expected, scenario.tasks[task].duration.mean() * slowdown);
  const double factor = 1 + (measured - expected) / work;
  if (std::isfinite(factor) && std::abs(factor - 1) >= 0.03) {
    const std::span tasks{scenario.tasks};
    return stretched_durations(scenario, is_pooled ? tasks : tasks.subspan(task, 1), std::max(0.0, factor));
  }

  const std::string jobs = is_pooled || scenario.tasks.size() == 1 ? "jobs" : "jobs of " + name;
  Cause cause{.kind = "durations"};
  if (std::isfinite(factor)) {
    cause.sentence = jobs + " took as long as stated on average, but their lengths are spread otherwise";
    return cause;
  }
  cause.sentence =
      fmt::format("{} took {}, not {}", jobs, text::duration(measured), text::duration(expected));
  if (!is_pooled && measured > expected)
    cause.changes.push_back({fmt::format("tasks.{}.duration", toml_key(name)), rounded(measured - expected)});
  return cause;
}

void add_measured_durations(std::vector<Cause>& causes, const Scenario& scenario, const Evidence& evidence,
                            const Ensemble& ensemble) {
  for (std::size_t task = 0; task < evidence.runs.front().summary.durations.size(); ++task) {
    Cause cause = duration_cause(scenario, evidence, ensemble, task);
    if (!cause.changes.empty()) causes.push_back(std::move(cause));
  }
}

}  // namespace acksim::validation

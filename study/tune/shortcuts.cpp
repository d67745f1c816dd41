#include "study/tune/shortcuts.hpp"

#include <algorithm>
#include <cmath>

#include "models/settings/follow_ups.hpp"
#include "study/topology/supply.hpp"

namespace acksim::tune {
namespace {

constexpr double kMostMessagesEnumerated = 50e6;
constexpr std::int64_t kShortRunsInOne = 16;
constexpr std::size_t kFewestSizes = 6;  // To bisect fewer would save no run.

/// Whether it is an upper bound on something that more workers bring down.
bool limits_waiting(const Requirement& requirement) {
  const std::string& name = requirement.line.metric;
  std::string_view key = std::string_view{name}.substr(name.rfind('.') + 1);
  if (key.starts_with("worst_")) key.remove_prefix(key.find('_') + 1);
  const bool is_time = (key.starts_with("latency_") || key.starts_with("wait_")) &&
                       !key.ends_with("_samples") && !key.starts_with("wait_share_");
  return (is_time || key == "peak_ready" || key == "elapsed") && key.find(kTimeBelow) == key.npos &&
         std::isfinite(requirement.line.bound.high);
}

/// The first of the positions [low, high) that is large enough, or else `high`.
std::size_t bisect(std::size_t low, std::size_t high, const std::function<bool(std::size_t)>& is_too_small) {
  while (low < high) {
    const std::size_t middle = low + (high - low) / 2;
    if (is_too_small(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace

double messages_in_run(const Question& question) {
  const Scenario scenario = question.cell(question.first_valid()).scenario;
  double messages = 0;
  for (const Task& task : scenario.tasks) messages += topology::supply_of(task, scenario.until).messages;
  for (const workload::Workflow& workflow : scenario.workflows)
    messages +=
        topology::supply_of(workflow, scenario.until).messages * static_cast<double>(workflow.steps.size());
  return messages;
}

bool is_large(const Question& question) {
  const auto replications = static_cast<double>(question.cell(question.first_valid()).scenario.replications);
  return messages_in_run(question) * replications * static_cast<double>(question.settings()) >
         kMostMessagesEnumerated;
}

std::optional<std::size_t> size_axis(const Question& question) {
  const Scenario scenario = question.cell(question.first_valid()).scenario;
  const auto has_lock = [](const Task& task) { return task.lock.has_value(); };
  if (question.leading_goals == 0 || !scenario.resources.empty() || workload::has_follow_ups(scenario) ||
      std::ranges::any_of(scenario.tasks, has_lock))
    return std::nullopt;
  std::optional<std::size_t> longest;
  for (const WorkerGroup& group : scenario.groups) {
    const std::optional<std::size_t> axis = question.axis_of(group, "count");
    if (!axis || group.autoscale || question.axes()[*axis].values.size() < kFewestSizes) continue;
    const Value::List& sizes = question.axes()[*axis].values;
    const auto cost_at = [&](std::size_t position) {
      return question.cost(question.goals.front(), question.moved(0, *axis, position));
    };
    const bool ascends =
        std::ranges::all_of(sizes, &Value::is_number) && std::ranges::is_sorted(sizes, {}, &Value::number);
    if (ascends && cost_at(0) < cost_at(sizes.size() - 1) &&
        (!longest || sizes.size() > question.axes()[*longest].values.size()))
      longest = axis;
  }
  return longest;
}

SmallestSize find_smallest_size(const Question& question, const TrialRunner& runner, std::size_t axis,
                                Setting setting) {
  std::vector<Requirement> limits;
  std::ranges::copy_if(question.requirements, std::back_inserter(limits), limits_waiting);
  std::vector<Ceiling> ceilings;
  ceilings.reserve(limits.size());
  for (const auto& [metric, line] : limits) ceilings.push_back({metric, line.bound.high});
  // An invalid size says nothing of the others, so it counts as large enough.
  const auto waits_too_long = [&](const Trial& trial) {
    const auto is_passed = [&](const Ceiling& ceiling) {
      return trial.figures[ceiling.metric].mean > ceiling.most * kForgiven;
    };
    return !trial.is_invalid &&
           (!trial.in_full || trial.defect == kBacklogGrows || std::ranges::any_of(ceilings, is_passed));
  };

  SmallestSize found;
  const std::size_t sizes = question.axes()[axis].values.size();
  const std::size_t guess = bisect(0, sizes - 1, [&](std::size_t position) {
    const Trial trial = runner.screen(question.moved(setting, axis, position), kShortRunsInOne);
    found.screened_messages += trial.messages;
    return waits_too_long(trial);
  });

  const auto is_too_small = [&](std::size_t position) {
    // Beside the guess a run is a near thing, and watching it for an early stop would cost more than it
    // saves.
    const bool is_near = found.trials.size() < 2;
    return waits_too_long(found.trials.emplace_back(runner.run(
        question.moved(setting, axis, position), is_near ? std::span<const Ceiling>{} : ceilings)));
  };
  std::size_t low = 0;
  std::size_t high = sizes;
  for (std::size_t next = guess, step = 1; low <= next && next < high; step *= 2) {
    if (is_too_small(next)) {
      low = next + 1;
      next += step;
    } else {
      high = next;
      next -= std::min(step, next);
    }
  }
  const std::size_t smallest = bisect(low, high, is_too_small);
  for (std::size_t position = 0; position < smallest; ++position)
    found.too_small.push_back(question.moved(setting, axis, position));
  return found;
}

}  // namespace acksim::tune

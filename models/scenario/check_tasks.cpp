#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/protocol/ending.hpp"
#include "models/scenario/consistency.hpp"
#include "models/workload/lineage.hpp"

namespace acksim::reading {
namespace {

using workload::ArrivalKind;
using workload::ArrivalStage;

constexpr double kEndless = std::numeric_limits<double>::infinity();

double amount(std::int64_t count) { return count == kUnlimited ? kEndless : static_cast<double>(count); }
double amount(Time time) { return time == kNever ? kEndless : static_cast<double>(time.count()); }

/// How many messages a task publishes and over how many nanoseconds, both on average.
struct Extent {
  double messages = 0;
  double length = 0;
};

Extent extent_of(const workload::Schedule& task, Time until) {
  Extent extent;
  for (const ArrivalStage& stage : task.arrivals) {
    if (extent.length > amount(until) || extent.messages >= amount(task.count)) break;
    double messages = std::min(amount(stage.count), amount(task.count) - extent.messages);
    double length = 0;
    if (stage.kind == ArrivalKind::At) {
      messages = std::min(messages, static_cast<double>(stage.times.size()));
      length = amount(stage.times.back());
    } else if (stage.gap == kEndless) {
      messages = 0;
    } else if (stage.kind != ArrivalKind::Burst) {
      messages =
          std::min(messages, std::min(amount(stage.length), amount(until) - extent.length) / stage.gap);
      length = std::max(messages - 1, 0.0) * stage.gap;
    }
    extent.messages += messages;
    const bool is_cut_short = extent.messages >= amount(task.count);
    extent.length += stage.length == kNever || is_cut_short ? length : amount(stage.length);
  }
  return extent;
}

bool states_arrivals(const Input& input) { return input.has("count") || input.has("arrivals"); }

}  // namespace

void check_arrivals(const Input& input, const workload::Schedule& task) {
  const Time until = input.scenario().until;
  const ArrivalStage& first = task.arrivals.front();
  if (first.schedule && first.times.empty()) return;  // Until `settle_schedules` knows the schedulers.
  const auto is_open_burst = [](const ArrivalStage& stage) {
    return stage.kind == ArrivalKind::Burst && stage.count == kUnlimited;
  };
  if (task.count == kUnlimited && is_open_burst(task.arrivals.back())) {
    input.fail("count is missing, and a burst needs one",
               R"(add count = 30, or arrivals = { poisson = "5/s" } with until)");
  }
  const Extent extent = extent_of(task, until);
  if (extent.messages == kEndless) {
    input.fail_at({"arrivals"}, "these arrivals never end",
                  R"(give it a count, or add until = "1h" at the top of the file)");
  }
  if (until == kNever && extent.length > amount(kLongestTime)) {
    input.fail_at({"arrivals"},
                  fmt::format("these arrivals last past the limit of {}", spell_time(kLongestTime)),
                  "use fewer messages or a higher rate, or add until at the top of the file");
  }
  input.context().messages += extent.messages;
  if (input.context().messages > amount(kMostMessages)) {
    input.fail_at({task.count == kUnlimited ? "arrivals" : "count"},
                  fmt::format("about {:.3g} messages are past the limit of {}", input.context().messages,
                              kMostMessages),
                  "use fewer messages, or an earlier until");
  }
  const auto is_listed = [](const ArrivalStage& stage) {
    return stage.kind == ArrivalKind::At || stage.kind == ArrivalKind::Burst;
  };
  const double listed = extent_of(task, kNever).messages;
  if (task.count != kUnlimited && !first.schedule && std::ranges::all_of(task.arrivals, is_listed) &&
      listed < amount(task.count)) {
    input.fail_at({"count"}, fmt::format("arrivals gives only {} messages", listed), "lower it or remove it");
  }
}

void finish(const Input& input, workload::Profile& profile) {
  if (!profile.times.empty() && profile.times.size() != profile.factors.size()) {
    input.fail(fmt::format("it has {} times and {} factors", profile.times.size(), profile.factors.size()),
               "give a time for each factor");
  }
}

void finish(const Input& input, workload::Failure& failure) {
  std::ranges::sort(failure.messages);
  failure.messages.erase(std::ranges::unique(failure.messages).begin(), failure.messages.end());
  if (failure.after && failure.kind == workload::FailureKind::BackendError)
    input.fail_at({"after"}, "the result is stored when the work is over", "remove it");
  if (!failure.autoretry && failure.kind != workload::FailureKind::Raise)
    input.fail_at({"autoretry"}, R"(it applies only to kind = "raise")", "remove it");
  if (!failure.countdown.empty() && failure.kind != workload::FailureKind::Retry) {
    input.fail_at(
        {"countdown"}, R"(it applies only to kind = "retry")",
        "remove it; an automatic retry waits for options.retry_backoff or options.default_retry_delay");
  }
}

void finish(const Input& input, Task& task) {
  if (task.queue.empty()) task.queue = {only_queue(input, "queue")};
  settle_uses(input, task);
  if (states_arrivals(input)) check_arrivals(input, task);
  std::ranges::stable_sort(task.publishes, {},
                           [](const workload::Call& call) { return call.at.value_or(kNever); });
}

void finish(const Input& input, workload::Workflow& workflow) {
  if (states_arrivals(input)) check_arrivals(input, workflow);
}

void settle_unstated_arrivals(const Input& root, Scenario& scenario) {
  const workload::Lineage lineage{scenario};
  const auto settle = [&](const Input& input, workload::Schedule& schedule, std::uint32_t end) {
    if (states_arrivals(input)) return;
    if (lineage.is_published_by_others(end)) {
      schedule.count = 0;
    } else {
      check_arrivals(input, schedule);
    }
  };
  for_each_named(root, "tasks", scenario.tasks,
                 [&](const Input& input, TaskId id) { settle(input, scenario.tasks[id], id); });
  for_each_named(root, "workflows", scenario.workflows, [&](const Input& input, WorkflowId id) {
    settle(input, scenario.workflows[id], lineage.end_of_workflow(id));
  });
}

}  // namespace acksim::reading

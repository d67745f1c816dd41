#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/protocol/ending.hpp"
#include "models/scenario/consistency.hpp"
#include "models/world/layout.hpp"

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

Extent extent_of(const Task& task, Time until) {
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

void check_arrivals(const Input& input, const Task& task) {
  const Time until = input.scenario().until;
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
                  R"(give the task a count, or add until = "1h" at the top of the file)");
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
  if (task.count != kUnlimited && std::ranges::all_of(task.arrivals, is_listed) &&
      listed < amount(task.count)) {
    input.fail_at({"count"}, fmt::format("arrivals gives only {} messages", listed), "lower it or remove it");
  }
}

bool can_be_under_a_second(const Distribution& times) {
  const auto is_under = [](Time time) { return time > 0s && time < 1s; };
  const auto [first, second] = times.parameters();
  switch (times.kind()) {
    case Distribution::Kind::Fixed: return is_under(first);
    case Distribution::Kind::Exponential: return first > 0s;
    case Distribution::Kind::Uniform: return first < 1s && second > 0s;
    case Distribution::Kind::Lognormal: return first < 1s || second > first;
    default:
      return std::ranges::any_of(times.values(), is_under) ||
             std::ranges::any_of(times.parts(), can_be_under_a_second);
  }
}

void check_for_plain_consumer(const Input& input, const Task& task, const WorkerGroup& group) {
  const std::string cause = fmt::format(
      "it applies only to Celery, and the plain consumer {} takes this task", excerpt(group.name));
  constexpr const char* kFix = R"(remove it, or give that worker kind = "celery")";
  if (task.countdown && task.countdown->longest() > 0s) input.fail_at({"countdown"}, cause, kFix);
  if (const auto options = input.find("options"); options && !(*options)->entries().empty())
    options->fail(cause, kFix);
  const std::optional<Input> failures = input.find("failures");
  for (std::size_t index = 0; failures && index < task.failures.size(); ++index) {
    if (task.failures[index].kind == workload::FailureKind::Retry) {
      failures->item(index).fail_at({"kind"}, "retry" + cause.substr(2),
                                    R"(use "requeue" or "reject", or give that worker kind = "celery")");
    }
    if (task.failures[index].while_retries_below != kUnlimited) {
      failures->item(index).fail_at({"while_retries_below"}, cause, "use times instead");
    }
  }
}

}  // namespace

void finish(const Input& input, workload::ResourceSettings& resource) {
  if (resource.kind == workload::ResourceKind::Lock && resource.capacity != std::floor(resource.capacity)) {
    input.fail_at({"capacity"}, "a lock has a whole number of holders",
                  R"(use a whole number, or kind = "cpu")");
  }
}

void finish(const Input& input, workload::Failure& failure) {
  std::ranges::sort(failure.messages);
  failure.messages.erase(std::ranges::unique(failure.messages).begin(), failure.messages.end());
  if (!failure.countdown.empty() && failure.kind != workload::FailureKind::Retry) {
    input.fail_at(
        {"countdown"}, R"(it applies only to kind = "retry")",
        "remove it; an automatic retry waits for options.retry_backoff or options.default_retry_delay");
  }
}

void finish(const Input& input, Task& task) {
  if (task.queue.empty()) task.queue = {only_queue(input, "queue")};
  check_arrivals(input, task);
}

void check_consumers(const Input& root, const Scenario& scenario) {
  std::vector<const WorkerGroup*> plain_takers(scenario.queues.size());
  for (const WorkerGroup& group : scenario.groups) {
    for (const QueueId queue : group.queues) {
      if (group.kind == WorkerKind::Amqp && plain_takers[queue] == nullptr) plain_takers[queue] = &group;
    }
  }
  const Input tasks = root.require("tasks", "{}");
  for (const Value::Entry& entry : tasks->entries()) {
    const Input input = tasks.entry(entry);
    const Task& task = *std::ranges::lower_bound(scenario.tasks, entry.key, {}, &Task::name);
    const WorkerGroup* plain = nullptr;
    bool is_delayed_in_the_broker = false;
    for (const QueueId queue : task.queue) {
      if (plain == nullptr) plain = plain_takers[queue];
      const WorkerGroup* const publisher = task.expires ? publishing_group(scenario, queue) : nullptr;
      if (publisher != nullptr && publisher->launch.version < Version{5, 2}) {
        input.fail_at({"expires"}, "before 5.2 Celery did not tell the broker of it, which is not modelled",
                      R"(remove it, or use version = "5.2" or later)");
      }
      is_delayed_in_the_broker |= task.countdown && delays_in_broker(scenario, queue);
    }
    if (plain != nullptr && (task.countdown || !task.failures.empty() || input.has("options"))) {
      check_for_plain_consumer(input, task, *plain);
    }
    if (is_delayed_in_the_broker && task.countdown && can_be_under_a_second(*task.countdown)) {
      input.fail_at({"countdown"},
                    "Celery raises ValueError for a countdown between 0 and 1 s through a topic exchange, "
                    "once the app has a quorum queue",
                    R"(use only "0s" and times of 1 s or more, or exchange_type = "direct")");
    }
  }
}

}  // namespace acksim::reading

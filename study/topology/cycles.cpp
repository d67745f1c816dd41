#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "models/brokers/rabbitmq/release.hpp"
#include "models/brokers/rabbitmq/settings.hpp"
#include "models/contract/kinds.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "study/topology/finders.hpp"
#include "study/topology/handling.hpp"

namespace acksim::topology {
namespace {

using workload::Failure;
using workload::FailureKind;

/// Whether nothing in the entry keeps it from striking one message again and again.
bool can_recur(const Failure& failure, Sequel sequel) {
  const bool retries_end_it = sequel == Sequel::Retry && failure.while_retries_below != kUnlimited;
  return failure.probability > 0 && failure.times == kUnlimited && failure.to == kNever && !retries_end_it;
}

/// One task at one queue, in the hands of one group.
struct Visit {
  const Scenario& scenario;
  TaskId task_id;
  QueueId queue;
  std::uint32_t group_id;

  [[nodiscard]] const Task& task() const { return scenario.tasks[task_id]; }
  [[nodiscard]] const WorkerGroup& group() const { return scenario.groups[group_id]; }
  [[nodiscard]] Sequel after(const Failure& failure) const {
    return sequel_of(failure.kind, task(), group());
  }

  [[nodiscard]] Hazard cycle(std::string problem, std::string remedy) const {
    return {HazardKind::UnboundedCycle, std::move(problem), std::move(remedy), queue, task_id, group_id};
  }

  /// The hazard of a message that comes straight back to its queue after doing `deed`, if nothing stops that.
  [[nodiscard]] std::optional<Hazard> loop(Sequel sequel, std::string_view deed) const {
    if (sequel == Sequel::Retry && task().models.get<celery::TaskOptions>().max_retries == kUnlimited) {
      return cycle(fmt::format("task {} retries without a bound", task().name), "set max_retries");
    }
    const bool returns = sequel == Sequel::Nack || sequel == Sequel::Return;
    if (!returns || most_returns(scenario, queue, sequel) != kUnlimited) return std::nullopt;
    const bool limit_would_count =
        scenario.broker.kind->key() == "rabbitmq" &&
        (sequel == Sequel::Return ||
         rabbitmq::release_for(scenario.broker.models.get<rabbitmq::Settings>().version)
             .nack_counts_as_delivery);
    return cycle(
        fmt::format("a message of task {} that {} returns to queue {} without a bound{}", task().name, deed,
                    scenario.queues[queue].name,
                    group().kind->key() == "celery" ? ", since max_retries does not count redeliveries" : ""),
        limit_would_count ? "set quarantine_after, or use a quorum queue with an x-delivery-limit"
                          : "set quarantine_after");
  }
};

std::optional<Hazard> loop_of_failure(const Visit& visit, const Failure& failure) {
  const Sequel sequel = visit.after(failure);
  if (!can_recur(failure, sequel)) return std::nullopt;
  if (!is_crash(failure)) return visit.loop(sequel, "is requeued");

  // Any process may crash now and then; only a message that always does so is a cycle.
  const WorkerGroup& group = visit.group();
  const bool kills_worker = failure.kind == FailureKind::CrashWorker || group.kind->key() == "amqp";
  const bool comes_back = group.restart_after != kNever && group.restarts == kUnlimited;
  if (failure.probability < 1 || (kills_worker && !comes_back)) return std::nullopt;
  return visit.loop(sequel, "kills its process");
}

std::optional<Hazard> loop_at_queue(const Visit& visit) {
  const Task& task = visit.task();
  if (task.quarantine_after != kUnlimited || task.expires) return std::nullopt;
  for (const Failure& failure : task.failures) {
    if (auto hazard = loop_of_failure(visit, failure)) return hazard;
  }
  if (scaled(task.duration.longest(), visit.group().slowdown) <= time_limit_of(task, visit.group()))
    return std::nullopt;
  return visit.loop(sequel_of_time_limit(task, visit.group()), "passes its time limit");
}

/// Whether a worker may reject the task for ever. Where the scenario states no rejects, the route shows
/// that some are expected, and nothing says that they end.
bool may_reject_for_ever(const Visit& visit) {
  const Task& task = visit.task();
  if (!acks_late(task, visit.group())) return false;
  bool stated = false;
  for (const Failure& failure : task.failures) {
    const Sequel sequel = visit.after(failure);
    const bool gives_up =
        sequel == Sequel::Retry && sequel_of_giving_up(task, visit.group()) == Sequel::DeadLetter;
    if (sequel != Sequel::DeadLetter && !gives_up) continue;
    if (can_recur(failure, Sequel::DeadLetter)) return true;
    stated = true;
  }
  return !stated;
}

/// The first hazard that `judge` sees in the task's visit to the queue, with any of its groups.
std::optional<Hazard> first_at(const Scenario& scenario, const Routes& routes, TaskId task, QueueId queue,
                               auto judge) {
  for (const std::uint32_t group : routes.consumers[queue]) {
    if (auto hazard = judge(Visit{scenario, task, queue, group})) return hazard;
  }
  return std::nullopt;
}

/// RabbitMQ discards what circles without a reject, so only a circle through a consumer can be endless.
std::optional<Hazard> endless_circle(const Scenario& scenario, const Routes& routes,
                                     const std::vector<QueueId>& circle) {
  const auto judge = [&](const Visit& visit) -> std::optional<Hazard> {
    if (!may_reject_for_ever(visit)) return std::nullopt;
    std::string way = scenario.queues[visit.queue].name;
    for (QueueId queue = visit.queue, left = circle.size(); left > 0; --left) {
      queue = scenario.queues[queue].dead_letter_queue;
      way += " -> " + scenario.queues[queue].name;
    }
    return visit.cycle(
        fmt::format("the dead-letter cycle {} has no bound: a message of task {} that keeps being "
                    "rejected goes round for ever, and no delivery limit counts the trips",
                    way, visit.task().name),
        "count them in the consumer (x-death) and give up, which `times` states in a failure");
  };
  for (const QueueId queue : circle) {
    for (const TaskId task : routes.visitors[queue]) {
      if (auto hazard = first_at(scenario, routes, task, queue, judge)) return hazard;
    }
  }
  return std::nullopt;
}

}  // namespace

void find_unbounded_cycles(const Scenario& scenario, const Routes& routes, std::vector<Hazard>& found) {
  for (const std::vector<QueueId>& circle : routes.cycles) {
    if (auto hazard = endless_circle(scenario, routes, circle)) found.push_back(std::move(*hazard));
  }
  for (TaskId task = 0; task < scenario.tasks.size(); ++task) {
    for (const QueueId queue : routes.reached[task]) {
      auto hazard = first_at(scenario, routes, task, queue, loop_at_queue);
      if (!hazard) continue;
      found.push_back(std::move(*hazard));
      break;
    }
  }
}

}  // namespace acksim::topology

#include <algorithm>

#include "models/frameworks/amqp/kind.hpp"
#include "models/frameworks/amqp/settings.hpp"

namespace acksim::amqp {

const Kind& kind() {
  static const Kind kKind;
  return kKind;
}

WorkerRules Kind::describe(const Description& description, const WorkerGroup& group) const {
  const auto& settings = group.models.get<Settings>();
  TaskRules task{.acks_late = settings.ack == AckMode::Late};
  for (std::size_t end = 0; end < kTaskEndCount; ++end)
    task.verdicts.at(end) = verdict_on(static_cast<TaskEnd>(end));
  // The broker's costs were measured with such a consumer. Its slowest kind of queue sets its pace.
  const QueueId slowest = std::ranges::max(
      group.queues, {}, [&](QueueId queue) { return description.queues[queue].logs_answers; });
  return {.window = settings.prefetch,
          .prefetch = settings.prefetch,
          .shares_window = settings.global_qos && description.broker.has_shared_windows,
          .consumer_priority = settings.consumer_priority,
          .acks = settings.ack != AckMode::Auto,
          .ack_batch = settings.ack_batch,
          .ack_flush_after = settings.ack_flush_after,
          .requeues_by_nack = true,
          .heartbeat = settings.heartbeat,
          .is_blocking = settings.blocking.value_or(group.concurrency == 1),
          .cost_profile = description.queues[slowest].cost_profile,
          .tasks = {task}};
}

void Kind::let_messages_wait(Scenario& scenario) const {
  for (WorkerGroup& group : scenario.groups) {
    auto& settings = group.models.edit<Settings>();
    settings.connect.reset();
    settings.heartbeat = 0s;
  }
}

void Kind::set_prefetch(WorkerGroup& group, std::int64_t prefetch) const {
  group.models.edit<Settings>().prefetch = prefetch;
}

void Kind::make_reconnect(WorkerGroup& group, Time delay) const {
  Time& after = group.models.edit<Settings>().reconnect_after;
  if (after == kNever) after = delay;
}

}  // namespace acksim::amqp

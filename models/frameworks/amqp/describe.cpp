#include <algorithm>
#include <utility>

#include "models/frameworks/amqp/kind.hpp"
#include "models/frameworks/amqp/settings.hpp"

namespace acksim::amqp {
namespace {

/// Retries in the process and through the broker share one count.
RetryRules retry_rules(const Recovery& recovery) {
  if (!recovery.has_retries()) return {};
  const std::int64_t round = recovery.immediate_retries + 1;
  const std::vector<double> jitter = recovery.retry_jitter.value_or(std::vector{1.0, 1.0});
  RetryRules rules{.catches = {true, true, false},
                   .most = round * (recovery.max_retries + 1) - 1,
                   .has_jitter = jitter.front() < jitter.back(),
                   .in_process = recovery.immediate_retries,
                   .pause = recovery.immediate_retry_delay,
                   .least_share = jitter.front() / jitter.back()};
  const std::vector<Time> stated = recovery.retry_delay.value_or(std::vector{Time{}});
  double delay = 0;
  for (std::size_t index = 0; std::cmp_less(index, recovery.max_retries); ++index) {
    delay = index < stated.size() ? seconds(stated[index])
                                  : std::min(delay * recovery.retry_backoff, seconds(kLongestTime));
    rules.delays.push_back(from_seconds(
        std::min(delay * jitter.back(), seconds(std::min(recovery.retry_delay_max, kLongestTime)))));
  }
  return rules;
}

TaskRules task_rules(const Settings& settings) {
  const Recovery& recovery = settings.recovery;
  TaskRules task{.acks_late = settings.ack == AckMode::Late, .retry = retry_rules(recovery)};
  task.retry.counts_redeliveries = recovery.redelivery_fails;
  (recovery.time_limit_exits ? task.time_limit : task.soft_time_limit) = recovery.time_limit;
  for (std::size_t end = 0; end < kTaskEndCount; ++end)
    task.verdicts.at(end) = verdict_on(static_cast<TaskEnd>(end), recovery.on_exception);
  const auto verdict = [&](TaskEnd end) -> Verdict& {
    return task.verdicts.at(static_cast<std::size_t>(end));
  };
  verdict(TaskEnd::Retried) = {recovery.reject_retried ? Answer::Discard : Answer::Ack, Reason::AckOnRetry};
  // It exits without an answer, and the message comes back with its count of retries unchanged.
  if (recovery.has_retries()) verdict(TaskEnd::HardLimit).answer = Answer::Requeue;
  return task;
}

QueueId error_queue_of(const Scenario& scenario, const Recovery& recovery) {
  const auto found = std::ranges::find_if(
      scenario.queues, [&](const QueueSettings& queue) { return queue.name == recovery.error_queue; });
  return found == scenario.queues.end() ? kNone : static_cast<QueueId>(found - scenario.queues.begin());
}

}  // namespace

const Kind& kind() {
  static const Kind kKind;
  return kKind;
}

WorkerRules Kind::describe(const Description& description, const WorkerGroup& group) const {
  const auto& settings = group.models.get<Settings>();
  const bool polls = settings.poll != kNever;
  // The broker's costs were measured with such a consumer. Its slowest kind of queue sets its pace.
  const QueueId slowest = std::ranges::max(
      group.queues, {}, [&](QueueId queue) { return description.queues[queue].logs_answers; });
  return {.window = polls ? 1 : settings.prefetch,
          .prefetch = settings.prefetch,
          .shares_window = settings.global_qos && description.broker.has_shared_windows,
          .fetches_only_for_free_slot = polls,
          .consumer_priority = settings.consumer_priority,
          .poll_sleep = polls ? settings.poll : 0s,
          .error_queue = error_queue_of(description.scenario, settings.recovery),
          .acks = settings.ack != AckMode::Auto,
          .ack_batch = settings.ack_batch,
          .ack_flush_after = settings.ack_flush_after,
          .requeues_by_nack = true,
          .heartbeat = settings.heartbeat,
          .is_blocking = settings.blocking.value_or(group.concurrency == 1),
          .runs_all_it_holds = settings.on_term == OnTerm::Drain,
          .cost_profile = description.queues[slowest].cost_profile,
          .tasks = {task_rules(settings)}};
}

void Kind::describe_publishing(const Description& description, QueueRules& queue) const {
  const auto& settings = description.scenario.groups[queue.publisher].models.get<Settings>();
  queue.holds_delays = queue.delays_exactly = settings.delays == Delays::Broker;
}

void Kind::let_messages_wait(Scenario& scenario) const {
  for (WorkerGroup& group : scenario.groups) {
    auto& settings = group.models.edit<Settings>();
    settings.connect.reset();
    settings.heartbeat = 0s;
    settings.recovery.retry_delay.reset();
  }
}

void Kind::set_prefetch(WorkerGroup& group, std::int64_t prefetch) const {
  auto& settings = group.models.edit<Settings>();
  if (settings.poll == kNever) settings.prefetch = prefetch;
}

void Kind::make_reconnect(WorkerGroup& group, Time delay) const {
  Time& after = group.models.edit<Settings>().reconnect_after;
  if (after == kNever) after = delay;
}

}  // namespace acksim::amqp

#include "models/topology/handling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "models/celery/release.hpp"
#include "models/rabbitmq/release.hpp"

namespace acksim::topology {
namespace {

constexpr std::int64_t kQuorumWindowCap = 2000;

bool is_celery(const WorkerGroup& group) { return group.kind == WorkerKind::Celery; }

bool is_quorum(const Scenario& scenario, QueueId queue) {
  return scenario.broker.kind == BrokerKind::RabbitMq &&
         scenario.queues[queue].type == rabbitmq::QueueType::Quorum;
}

rabbitmq::Release broker_release(const Scenario& scenario) {
  return rabbitmq::release_for(scenario.broker.rabbitmq.version);
}

std::int64_t stated_window(const WorkerGroup& group) {
  return is_celery(group) ? group.concurrency * group.celery.worker_prefetch_multiplier
                          : group.consumer.prefetch;
}

Time hard_limit_of(const Task& task, const WorkerGroup& group) {
  return task.options.time_limit.value_or(group.celery.task_time_limit);
}

bool acks_failures(const Task& task, const WorkerGroup& group) {
  return task.options.acks_on_failure_or_timeout.value_or(group.celery.task_acks_on_failure_or_timeout);
}

}  // namespace

std::int64_t most_workers(const WorkerGroup& group) {
  return group.autoscale ? group.autoscale->max : group.count.value_or(1);
}

std::int64_t fewest_workers(const WorkerGroup& group) {
  return group.autoscale ? std::max<std::int64_t>(1, group.autoscale->min) : most_workers(group);
}

bool acks_late(const Task& task, const WorkerGroup& group) {
  if (!is_celery(group)) return group.consumer.ack == consumer::AckMode::Late;
  return task.options.acks_late.value_or(group.celery.task_acks_late);
}

bool acks_at_all(const WorkerGroup& group) {
  return is_celery(group) || group.consumer.ack != consumer::AckMode::Auto;
}

bool is_blocking(const WorkerGroup& group) {
  return !is_celery(group) && group.consumer.blocking.value_or(group.concurrency == 1);
}

std::int64_t window_on(const Scenario& scenario, const WorkerGroup& group, QueueId queue) {
  if (!acks_at_all(group)) return kUnlimited;
  if (stated_window(group) == 0) return is_quorum(scenario, queue) ? kQuorumWindowCap : kUnlimited;
  if (shares_window(scenario, group)) return stated_window(group);
  return stated_window(group) * std::ranges::count(group.queues, queue);
}

bool shares_window(const Scenario& scenario, const WorkerGroup& group) {
  if (scenario.broker.kind == BrokerKind::Redis) return true;
  if (!broker_release(scenario).global_qos) return false;
  if (!is_celery(group)) return group.consumer.global_qos;
  return !celery::release_for(group.launch.version).knows_quorum_queues ||
         std::ranges::none_of(group.queues, [&](QueueId queue) { return is_quorum(scenario, queue); });
}

bool is_refused(const Scenario& scenario, const WorkerGroup& group, QueueId queue) {
  return is_quorum(scenario, queue) && stated_window(group) > 0 && shares_window(scenario, group);
}

bool delays_in_broker(const Scenario& scenario, const WorkerGroup& group, QueueId queue) {
  return is_quorum(scenario, queue) &&
         scenario.queues[queue].exchange_type == rabbitmq::ExchangeType::Topic &&
         celery::release_for(group.launch.version).knows_quorum_queues;
}

std::int64_t delivery_limit_of(const Scenario& scenario, QueueId queue) {
  if (!is_quorum(scenario, queue)) return kUnlimited;
  const std::int64_t limit = scenario.queues[queue].arguments.delivery_limit.value_or(
      broker_release(scenario).default_delivery_limit);
  return limit < 0 ? kUnlimited : limit;
}

double rate_limit_of(const Task& task, const WorkerGroup& group) {
  const double rate = task.options.rate_limit.value_or(group.celery.task_default_rate_limit);
  const bool applies = is_celery(group) && !group.celery.worker_disable_rate_limits && rate > 0;
  return applies ? rate : std::numeric_limits<double>::infinity();
}

Time time_limit_of(const Task& task, const WorkerGroup& group) {
  if (!is_celery(group)) return kNever;
  return std::min(hard_limit_of(task, group),
                  task.options.soft_time_limit.value_or(group.celery.task_soft_time_limit));
}

Sequel sequel_of(workload::FailureKind kind, const Task& task, const WorkerGroup& group) {
  using enum workload::FailureKind;
  if (is_celery(group) && (kind == Retry || (kind == Raise && task.options.autoretry))) return Sequel::Retry;
  if (!acks_late(task, group)) return Sequel::Gone;
  if (kind == Requeue) return is_celery(group) ? Sequel::Return : Sequel::Nack;
  if (kind == Reject) return Sequel::DeadLetter;
  if (kind == CrashWorker || (kind == Crash && !is_celery(group))) return Sequel::Return;
  if (kind == Crash && task.options.reject_on_worker_lost.value_or(group.celery.task_reject_on_worker_lost)) {
    return Sequel::Return;
  }
  return sequel_of_giving_up(task, group);
}

Sequel sequel_of_giving_up(const Task& task, const WorkerGroup& group) {
  return is_celery(group) && acks_late(task, group) && !acks_failures(task, group) ? Sequel::DeadLetter
                                                                                   : Sequel::Gone;
}

Sequel sequel_of_time_limit(const Task& task, const WorkerGroup& group) {
  if (time_limit_of(task, group) < hard_limit_of(task, group))
    return sequel_of(workload::FailureKind::Raise, task, group);
  const Sequel sequel = sequel_of_giving_up(task, group);
  const bool requeues = celery::release_for(group.launch.version).requeues_on_hard_limit;
  return sequel == Sequel::DeadLetter && requeues ? Sequel::Return : sequel;
}

std::int64_t most_returns(const Scenario& scenario, QueueId queue, Sequel sequel) {
  const bool counts = sequel == Sequel::Return || broker_release(scenario).nack_counts_as_delivery;
  return counts ? delivery_limit_of(scenario, queue) : kUnlimited;
}

Time retry_delay_of(const workload::Failure& failure, const Task& task, std::int64_t retries) {
  if (!failure.countdown.empty()) {
    return failure.countdown[std::min(static_cast<std::size_t>(retries), failure.countdown.size() - 1)];
  }
  if (failure.kind == workload::FailureKind::Retry || task.options.retry_backoff == 0)
    return task.options.default_retry_delay;
  const double factor = std::floor(std::max(1.0, task.options.retry_backoff));
  return std::min(task.options.retry_backoff_max,
                  from_seconds(factor * std::exp2(static_cast<double>(retries))));
}

}  // namespace acksim::topology

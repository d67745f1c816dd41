#include "study/topology/handling.hpp"

#include <algorithm>
#include <limits>

#include "models/brokers/rabbitmq/limits.hpp"
#include "models/frameworks/celery/policy.hpp"
#include "models/world/layout.hpp"

namespace acksim::topology {
namespace {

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

celery::TaskPolicy policy_of(const Task& task, const WorkerGroup& group) {
  return {task.options, group.celery, celery::release_for(group.launch.version)};
}

Sequel celery_sequel(celery::TaskEnd end, const Task& task, const WorkerGroup& group) {
  const celery::TaskPolicy policy = policy_of(task, group);
  const Answer answer = policy.acks_late ? verdict_on(end, policy).answer : Answer::Ack;
  if (answer == Answer::Requeue) return Sequel::Return;
  return answer == Answer::Discard ? Sequel::DeadLetter : Sequel::Gone;
}

}  // namespace

bool consumes(const WorkerGroup& group, QueueId queue) {
  return std::ranges::find(group.queues, queue) != group.queues.end();
}

bool is_consumed(const Scenario& scenario, QueueId queue) {
  return std::ranges::any_of(scenario.groups, [&](const WorkerGroup& group) {
    return most_workers(group) > 0 && consumes(group, queue);
  });
}

bool is_crash(const workload::Failure& failure) {
  return failure.kind == workload::FailureKind::Crash || failure.kind == workload::FailureKind::CrashWorker;
}

std::int64_t most_workers(const WorkerGroup& group) {
  return group.autoscale ? group.autoscale->max : group.count.value_or(1);
}

std::int64_t fewest_workers(const WorkerGroup& group) {
  return group.autoscale ? std::max<std::int64_t>(1, group.autoscale->min) : most_workers(group);
}

bool acks_late(const Task& task, const WorkerGroup& group) {
  if (!is_celery(group)) return group.consumer.ack == amqp::AckMode::Late;
  return policy_of(task, group).acks_late;
}

bool acks_at_all(const WorkerGroup& group) {
  return is_celery(group) || group.consumer.ack != amqp::AckMode::Auto;
}

bool is_blocking(const WorkerGroup& group) {
  return !is_celery(group) && group.consumer.blocking.value_or(group.concurrency == 1);
}

std::int64_t window_on(const Scenario& scenario, const WorkerGroup& group, QueueId queue) {
  if (!acks_at_all(group)) return kUnlimited;
  if (stated_window(group) == 0)
    return is_quorum(scenario, queue) ? rabbitmq::kUnlimitedQuorumWindow : kUnlimited;
  if (shares_window(scenario, group)) return stated_window(group);
  return stated_window(group) * std::ranges::count(group.queues, queue);
}

bool shares_window(const Scenario& scenario, const WorkerGroup& group) {
  if (scenario.broker.kind == BrokerKind::Redis) return true;
  if (!broker_release(scenario).global_qos) return false;
  if (!is_celery(group)) return group.consumer.global_qos;
  // Celery looks at all queues of the application, also those that this worker leaves alone.
  return !celery::release_for(group.launch.version).knows_quorum_queues ||
         std::ranges::count(scenario.queues, rabbitmq::QueueType::Quorum, &rabbitmq::QueueSettings::type) ==
             0;
}

std::string transient_queue_remedy(const Scenario& scenario, const WorkerGroup& group) {
  if (!is_celery(group) || scenario.broker.kind == BrokerKind::Redis ||
      rabbitmq::permits_transient_queues(scenario.broker.rabbitmq))
    return {};
  const celery::App app = celery_app(scenario, group);
  std::string settings = app.has_transient_control_queue() ? "control_queue_exclusive" : "";
  if (app.has_transient_event_queue())
    settings += settings.empty() ? "event_queue_exclusive" : " and event_queue_exclusive";
  if (settings.empty()) return {};
  return (group.launch.version < Version{5, 6} ? "use Celery 5.6 or later and set " : "set ") + settings +
         ", or set broker.permit_transient_nonexcl_queues";
}

bool is_refused(const Scenario& scenario, const WorkerGroup& group, QueueId queue) {
  return is_quorum(scenario, queue) && stated_window(group) > 0 && shares_window(scenario, group);
}

std::int64_t delivery_limit_of(const Scenario& scenario, QueueId queue) {
  return is_quorum(scenario, queue) ? delivery_limit_of(scenario.queues[queue], broker_release(scenario))
                                    : kUnlimited;
}

double rate_limit_of(const Task& task, const WorkerGroup& group) {
  const Time interval = is_celery(group) ? policy_of(task, group).token_interval : 0s;
  return interval > 0s ? 1 / seconds(interval) : std::numeric_limits<double>::infinity();
}

Time time_limit_of(const Task& task, const WorkerGroup& group) {
  if (!is_celery(group)) return kNever;
  const celery::TaskPolicy policy = policy_of(task, group);
  return std::min(policy.time_limit, policy.soft_time_limit);
}

Sequel sequel_of(workload::FailureKind kind, const Task& task, const WorkerGroup& group,
                 std::int64_t retries) {
  using enum workload::FailureKind;
  const auto autoretries = [&](celery::Raised raised) {
    return is_celery(group) && celery::autoretries(task.options, raised);
  };
  if (kind == Raise || kind == Retry) {
    const bool does_retry = (is_celery(group) && kind == Retry) || autoretries(celery::Raised::OwnException);
    return does_retry ? Sequel::Retry : sequel_of_giving_up(task, group);
  }
  if ((kind == Reject || kind == Requeue) && autoretries(celery::Raised::Reject) &&
      retries < task.options.max_retries)
    return Sequel::Retry;
  if (kind == Crash && is_celery(group)) return celery_sequel(celery::TaskEnd::ChildLost, task, group);
  if (!acks_late(task, group)) return Sequel::Gone;
  if (kind == Reject) return Sequel::DeadLetter;
  return kind == Requeue && !is_celery(group) ? Sequel::Nack : Sequel::Return;
}

Sequel sequel_of_quarantine(const Task& task, const WorkerGroup& group) {
  return acks_late(task, group) ? Sequel::DeadLetter : Sequel::Gone;
}

Sequel sequel_of_giving_up(const Task& task, const WorkerGroup& group) {
  return is_celery(group) ? celery_sequel(celery::TaskEnd::Failed, task, group) : Sequel::Gone;
}

Sequel sequel_of_time_limit(const Task& task, const WorkerGroup& group) {
  const celery::TaskPolicy policy = policy_of(task, group);
  if (policy.soft_time_limit >= policy.time_limit)
    return celery_sequel(celery::TaskEnd::HardLimit, task, group);
  return celery::autoretries(task.options, celery::Raised::SoftTimeLimit) ? Sequel::Retry
                                                                          : sequel_of_giving_up(task, group);
}

std::int64_t most_returns(const Scenario& scenario, QueueId queue, Sequel sequel) {
  const bool counts = sequel == Sequel::Return || broker_release(scenario).nack_counts_as_delivery;
  return counts ? delivery_limit_of(scenario, queue) : kUnlimited;
}

Time retry_delay_of(const workload::Failure& failure, const Task& task, std::int64_t retries) {
  if (!failure.countdown.empty()) {
    return failure.countdown[std::min(static_cast<std::size_t>(retries), failure.countdown.size() - 1)];
  }
  if (failure.kind == workload::FailureKind::Retry) return task.options.default_retry_delay;
  return celery::autoretry_delay(task.options, static_cast<std::uint32_t>(retries));
}

}  // namespace acksim::topology

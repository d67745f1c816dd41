#include "study/topology/handling.hpp"

#include <algorithm>
#include <limits>

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/contract/description.hpp"
#include "models/contract/kinds.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/frameworks/celery/policy.hpp"
#include "models/frameworks/celery/settings.hpp"

namespace acksim::topology {
namespace {

bool is_quorum(const Scenario& scenario, QueueId queue) {
  return scenario.broker.kind->key() == "rabbitmq" &&
         scenario.queues[queue].models.get<rabbitmq::QueueOptions>().type == rabbitmq::QueueType::Quorum;
}

rabbitmq::Release broker_release(const Scenario& scenario) {
  return rabbitmq::release_for(scenario.broker.models.get<rabbitmq::Settings>().version);
}

std::int64_t stated_window(const WorkerGroup& group) {
  return is_celery(group)
             ? group.concurrency * group.models.get<celery::Settings>().worker_prefetch_multiplier
             : group.models.get<amqp::Settings>().prefetch;
}

TaskRules policy_of(const Task& task, const WorkerGroup& group) {
  return celery::task_rules(task.models.get<celery::TaskOptions>(), group.models.get<celery::Settings>(),
                            celery::release_for(group.models.get<celery::Launch>().version));
}

Sequel celery_sequel(TaskEnd end, const Task& task, const WorkerGroup& group) {
  const TaskRules policy = policy_of(task, group);
  const Answer answer = policy.acks_late ? policy.verdict_on(end).answer : Answer::Ack;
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
  if (!is_celery(group)) return group.models.get<amqp::Settings>().ack == amqp::AckMode::Late;
  return policy_of(task, group).acks_late;
}

bool acks_at_all(const WorkerGroup& group) {
  return is_celery(group) || group.models.get<amqp::Settings>().ack != amqp::AckMode::Auto;
}

bool is_blocking(const WorkerGroup& group) {
  return !is_celery(group) && group.models.get<amqp::Settings>().blocking.value_or(group.concurrency == 1);
}

std::int64_t window_on(const Scenario& scenario, const WorkerGroup& group, QueueId queue) {
  if (!acks_at_all(group)) return kUnlimited;
  if (stated_window(group) == 0) return is_quorum(scenario, queue) ? 2000 : kUnlimited;
  if (shares_window(scenario, group)) return stated_window(group);
  return stated_window(group) * std::ranges::count(group.queues, queue);
}

bool shares_window(const Scenario& scenario, const WorkerGroup& group) {
  if (scenario.broker.kind->key() == "redis") return true;
  if (!broker_release(scenario).global_qos) return false;
  if (!is_celery(group)) return group.models.get<amqp::Settings>().global_qos;
  // Celery looks at all queues of the application, also those that this worker leaves alone.
  return !celery::release_for(group.models.get<celery::Launch>().version).knows_quorum_queues ||
         std::ranges::none_of(scenario.queues, [](const QueueSettings& queue) {
           return queue.models.get<rabbitmq::QueueOptions>().type == rabbitmq::QueueType::Quorum;
         });
}

std::string transient_queue_remedy(const Scenario& scenario, const WorkerGroup& group) {
  if (!is_celery(group) || scenario.broker.kind->key() == "redis" ||
      Description{scenario}.broker.permits_transient_queues)
    return {};
  std::string settings = celery::has_transient_control_queue(group.models.get<celery::Settings>(),
                                                             group.models.get<celery::Launch>())
                             ? "control_queue_exclusive"
                             : "";
  if (celery::has_transient_event_queue(group.models.get<celery::Settings>(),
                                        group.models.get<celery::Launch>()))
    settings += settings.empty() ? "event_queue_exclusive" : " and event_queue_exclusive";
  if (settings.empty()) return {};
  return (group.models.get<celery::Launch>().version < Version{5, 6} ? "use Celery 5.6 or later and set "
                                                                     : "set ") +
         settings + ", or set broker.permit_transient_nonexcl_queues";
}

bool is_refused(const Scenario& scenario, const WorkerGroup& group, QueueId queue) {
  return is_quorum(scenario, queue) && stated_window(group) > 0 && shares_window(scenario, group);
}

std::int64_t delivery_limit_of(const Scenario& scenario, QueueId queue) {
  return Description{scenario}.queues[queue].delivery_limit;
}

double rate_limit_of(const Task& task, const WorkerGroup& group) {
  const Time interval = is_celery(group) ? policy_of(task, group).token_interval : 0s;
  return interval > 0s ? 1 / seconds(interval) : std::numeric_limits<double>::infinity();
}

Time time_limit_of(const Task& task, const WorkerGroup& group) {
  if (!is_celery(group)) return kNever;
  const TaskRules policy = policy_of(task, group);
  return std::min(policy.time_limit, policy.soft_time_limit);
}

Sequel sequel_of(workload::FailureKind kind, const Task& task, const WorkerGroup& group,
                 std::int64_t retries) {
  using enum workload::FailureKind;
  const auto autoretries = [&](Raised raised) {
    return is_celery(group) && celery::autoretries(task.models.get<celery::TaskOptions>(), raised);
  };
  if (kind == Raise || kind == Retry) {
    const bool does_retry = (is_celery(group) && kind == Retry) || autoretries(Raised::OwnException);
    return does_retry ? Sequel::Retry : sequel_of_giving_up(task, group);
  }
  if ((kind == Reject || kind == Requeue) && autoretries(Raised::Reject) &&
      retries < task.models.get<celery::TaskOptions>().max_retries)
    return Sequel::Retry;
  if (kind == Crash && is_celery(group)) return celery_sequel(TaskEnd::ChildLost, task, group);
  if (!acks_late(task, group)) return Sequel::Gone;
  if (kind == Reject) return Sequel::DeadLetter;
  return kind == Requeue && !is_celery(group) ? Sequel::Nack : Sequel::Return;
}

Sequel sequel_of_quarantine(const Task& task, const WorkerGroup& group) {
  return acks_late(task, group) ? Sequel::DeadLetter : Sequel::Gone;
}

Sequel sequel_of_giving_up(const Task& task, const WorkerGroup& group) {
  return is_celery(group) ? celery_sequel(TaskEnd::Failed, task, group) : Sequel::Gone;
}

Sequel sequel_of_time_limit(const Task& task, const WorkerGroup& group) {
  const TaskRules policy = policy_of(task, group);
  if (policy.soft_time_limit >= policy.time_limit) return celery_sequel(TaskEnd::HardLimit, task, group);
  return celery::autoretries(task.models.get<celery::TaskOptions>(), Raised::SoftTimeLimit)
             ? Sequel::Retry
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
  if (failure.kind == workload::FailureKind::Retry)
    return task.models.get<celery::TaskOptions>().default_retry_delay;
  return celery::task_rules(task.models.get<celery::TaskOptions>(), {}, {})
      .retry.delay_after_exception(retries);
}

}  // namespace acksim::topology

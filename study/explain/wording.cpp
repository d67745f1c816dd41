#include "study/explain/wording.hpp"

#include <fmt/format.h>

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/brokers/redis/settings.hpp"
#include "models/contract/kinds.hpp"
#include "models/formats/quantity.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "study/topology/handling.hpp"

namespace acksim::explain {
namespace {

template <class Value>
std::string assignment(std::string_view key, const Value& value) {
  return fmt::format("{} = {}", key, value);
}

std::string assignment(std::string_view key, Time time) { return assignment(key, spell_time(time)); }

/// A task's own option overrides the worker's `task_...` setting of the same name.
template <class Value>
std::string option(std::string_view key, const std::optional<Value>& own, const Value& workers) {
  return own ? assignment(key, *own) : assignment(fmt::format("task_{}", key), workers);
}

std::string ack_mode(const amqp::Settings& settings) {
  switch (settings.ack) {
    case amqp::AckMode::Early: return R"(ack = "early")";
    case amqp::AckMode::Auto: return R"(ack = "auto")";
    case amqp::AckMode::Late: break;
  }
  return R"(ack = "late")";
}

}  // namespace

std::string Wording::message(std::uint32_t number, TaskId task) const {
  if (scenario_->tasks.size() == 1 || task == kNone) return fmt::format("message {}", number);
  return fmt::format("message {} ({})", number, scenario_->tasks[task].name);
}

std::string Wording::setting(Reason reason, const Fact& fact) const {
  std::string found;
  if (fact.task != kNone && fact.worker != kNone) found = task_setting(reason, fact);
  if (found.empty() && fact.queue != kNone) found = queue_setting(reason, fact.queue);
  if (found.empty() && fact.worker != kNone) found = worker_setting(reason, fact.worker);
  return found;
}

std::string Wording::task_setting(Reason reason, const Fact& fact) const {
  using enum Reason;
  const Task& task = scenario_->tasks[fact.task];
  const celery::TaskOptions& own = task.models.get<celery::TaskOptions>();
  const WorkerGroup& group = group_of(fact.worker);
  const celery::Settings& celery = group.models.get<celery::Settings>();
  if (reason == Quarantined) return assignment("quarantine_after", task.quarantine_after);
  if (group.kind->key() != "celery") return {};
  switch (reason) {
    case EarlyAck:
    case LateAck: return option("acks_late", own.acks_late, celery.task_acks_late);
    case AckOnWorkerLost:
    case RejectOnWorkerLost:
      return option("reject_on_worker_lost", own.reject_on_worker_lost, celery.task_reject_on_worker_lost);
    case AckOnFailure:
    case NoAckOnFailure:
    case RequeueOnTimeLimit:
      if (reason == RequeueOnTimeLimit && (own.acks_on_timeout || celery.task_acks_on_timeout))
        return option("acks_on_timeout", own.acks_on_timeout, celery.task_acks_on_timeout.value_or(true));
      if (reason == NoAckOnFailure && (own.acks_on_failure || celery.task_acks_on_failure))
        return option("acks_on_failure", own.acks_on_failure, celery.task_acks_on_failure.value_or(true));
      // An ack may follow from either of the narrower settings.
      if (reason == AckOnFailure &&
          !own.acks_on_failure_or_timeout.value_or(celery.task_acks_on_failure_or_timeout))
        return {};
      return option("acks_on_failure_or_timeout", own.acks_on_failure_or_timeout,
                    celery.task_acks_on_failure_or_timeout);
    case SoftTimeLimit: return option("soft_time_limit", own.soft_time_limit, celery.task_soft_time_limit);
    case HardTimeLimit: return option("time_limit", own.time_limit, celery.task_time_limit);
    case RetryPublish:
    case RetryRequested:
    case RetriesUsedUp:
      return own.max_retries == kUnlimited ? "max_retries = None"
                                           : assignment("max_retries", own.max_retries);
    case RateLimit:
      return assignment(own.rate_limit ? "rate_limit" : "task_default_rate_limit",
                        spell_rate(own.rate_limit.value_or(celery.task_default_rate_limit)));
    default: return {};
  }
}

std::string Wording::queue_setting(Reason reason, QueueId id) const {
  using enum Reason;
  const rabbitmq::QueueArguments& arguments =
      scenario_->queues[id].models.get<rabbitmq::QueueOptions>().arguments;
  switch (reason) {
    case Expired:
      return arguments.message_ttl == kNever ? "expires" : assignment("x-message-ttl", arguments.message_ttl);
    case MaxLength:
    case PublishRefused: return assignment("x-max-length", arguments.max_length);
    case DeliveryLimit:
      return assignment("x-delivery-limit", topology::delivery_limit_of(*scenario_, id)) +
             (arguments.delivery_limit ? "" : ", the default of this release");
    case BrokerDelay: return R"(type = "quorum", exchange_type = "topic")";
    case ConsumerTimeout:
      return arguments.consumer_timeout ? assignment("x-consumer-timeout", *arguments.consumer_timeout) : "";
    default: return {};
  }
}

std::string Wording::worker_setting(Reason reason, WorkerId id) const {
  using enum Reason;
  const WorkerGroup& group = group_of(id);
  const std::string_view key = text_of(reason).setting;
  switch (reason) {
    case AutoAck:
    case EarlyAck:
    case LateAck: return ack_mode(group.models.get<amqp::Settings>());
    case BatchAck: return assignment(key, group.models.get<amqp::Settings>().ack_batch);
    case ConsumerTimeout:
      return assignment(key, scenario_->broker.models.get<rabbitmq::Settings>().consumer_timeout);
    case MissedHeartbeats:
      return is_celery(id)
                 ? assignment("broker_heartbeat", group.models.get<celery::Settings>().broker_heartbeat)
                 : assignment(key, group.models.get<amqp::Settings>().heartbeat);
    case VisibilityTimeout:
      return assignment(key, group.models.get<redis::TransportOptions>().visibility_timeout);
    case SoftShutdown:
      return assignment(key, group.models.get<celery::Settings>().worker_soft_shutdown_timeout);
    case CancelledOnConnectionLoss:
    case AlreadySucceeded: return assignment(key, true);
    case ExpiredInWorker: return std::string{key};
    default: return {};
  }
}

std::string Wording::window_setting(const Fact& delivery) const {
  const WorkerGroup& group = group_of(delivery.worker);
  const auto window = [](std::string_view key, std::int64_t size) {
    return assignment(key, size) + (size == 0 ? ", which is no limit" : "");
  };
  if (group.kind->key() != "celery") {
    return group.models.get<amqp::Settings>().ack == amqp::AckMode::Auto
               ? R"(ack = "auto", which ignores prefetch)"
               : window("prefetch", group.models.get<amqp::Settings>().prefetch);
  }
  const Task& task = scenario_->tasks[delivery.task];
  const std::int64_t multiplier = group.models.get<celery::Settings>().worker_prefetch_multiplier;
  std::string setting = window("worker_prefetch_multiplier", multiplier);
  if (multiplier > 0 && (task.countdown || delivery.retries > 0) &&
      topology::shares_window(*scenario_, group)) {
    return setting + ", and each countdown widens the window";
  }
  if (multiplier == 1 && !topology::acks_late(task, group)) {
    setting += ", and an early ack makes room for one more";
  }
  return setting;
}

}  // namespace acksim::explain

#include "models/contract/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/contract/phrases.hpp"
#include "models/formats/python_literal.hpp"
#include "models/formats/quantity.hpp"
#include "models/frameworks/celery/kind.hpp"
#include "models/frameworks/celery/memory/rules.hpp"

namespace acksim::celery {
namespace {

const Settings& worker_settings(const Scenario& scenario, WorkerId worker) {
  return scenario.groups[scenario.workers[worker].group].models.get<Settings>();
}

/// A task's own option overrides the worker's `task_...` setting of the same name.
template <class Setting>
std::string option_or_setting(const std::string& key, const std::optional<Setting>& own,
                              const Setting& workers) {
  return own ? assignment(key, *own) : assignment("task_" + key, workers);
}

std::string failure_setting(Reason reason, const TaskOptions& own, const Settings& worker) {
  using enum Reason;
  if (reason == RequeueOnTimeLimit && (own.acks_on_timeout || worker.task_acks_on_timeout))
    return option_or_setting("acks_on_timeout", own.acks_on_timeout,
                             worker.task_acks_on_timeout.value_or(true));
  if (reason == NoAckOnFailure && (own.acks_on_failure || worker.task_acks_on_failure))
    return option_or_setting("acks_on_failure", own.acks_on_failure,
                             worker.task_acks_on_failure.value_or(true));
  // An ack may follow from either of the narrower settings.
  if (reason == AckOnFailure &&
      !own.acks_on_failure_or_timeout.value_or(worker.task_acks_on_failure_or_timeout))
    return {};
  return option_or_setting("acks_on_failure_or_timeout", own.acks_on_failure_or_timeout,
                           worker.task_acks_on_failure_or_timeout);
}

std::string task_setting(Reason reason, const TaskOptions& own, const Settings& worker) {
  using enum Reason;
  switch (reason) {
    case EarlyAck:
    case LateAck: return option_or_setting("acks_late", own.acks_late, worker.task_acks_late);
    case AckOnWorkerLost:
    case RejectOnWorkerLost:
      return option_or_setting("reject_on_worker_lost", own.reject_on_worker_lost,
                               worker.task_reject_on_worker_lost);
    case AckOnFailure:
    case NoAckOnFailure:
    case RequeueOnTimeLimit: return failure_setting(reason, own, worker);
    case SoftTimeLimit:
      return option_or_setting("soft_time_limit", own.soft_time_limit, worker.task_soft_time_limit);
    case HardTimeLimit: return option_or_setting("time_limit", own.time_limit, worker.task_time_limit);
    case RetryPublish:
    case RetryRequested:
    case RetriesUsedUp:
      return own.max_retries == kUnlimited ? "max_retries = None"
                                           : assignment("max_retries", own.max_retries);
    case RateLimit:
      return assignment(own.rate_limit ? "rate_limit" : "task_default_rate_limit",
                        spell_rate(own.rate_limit.value_or(worker.task_default_rate_limit)));
    default: return {};
  }
}

/// What no setting can say. A green pool has to be named on the command line, to patch Python in time.
std::string start_advice(const Scenario& scenario, const WorkerGroup& group, const Value::Table& keys) {
  const Description description{scenario};
  const WorkerRules& rules = description.groups[static_cast<std::size_t>(&group - scenario.groups.data())];
  std::string advice;
  if (const auto& limits = group.models.get<Launch>().pool_autoscale) {
    advice = fmt::format("# Start it with --autoscale={},{}\n", limits->max, limits->min);
  } else if (!rules.has_children || has_key(keys, "pool")) {
    advice = fmt::format("# Start it with --pool={}\n", rules.pool);
  }
  if (has_key(keys, "memory.limit") && rules.memory.limit != kUnlimited)
    advice += fmt::format("# Give its container {} of memory\n", spell_size(rules.memory.limit));
  return advice;
}

class Words final : public FrameworkWords {
 public:
  [[nodiscard]] std::string setting(Reason reason, const Description& description,
                                    const Fact& fact) const override {
    using enum Reason;
    const Settings& settings = worker_settings(description.scenario, fact.worker);
    switch (reason) {
      case MissedHeartbeats: return assignment("broker_heartbeat", settings.broker_heartbeat);
      case SoftShutdown: return assignment(text_of(reason).setting, settings.worker_soft_shutdown_timeout);
      case CancelledOnConnectionLoss:
      case AlreadySucceeded: return assignment(text_of(reason).setting, true);
      case ExpiredInWorker: return "expires";
      case MaxMemoryPerChild:
        return assignment(text_of(reason).setting, settings.worker_max_memory_per_child);
      case OutOfMemory:
        return assignment(text_of(reason).setting, spell_size(description.worker(fact.worker).memory.limit));
      default:
        if (fact.task == kNone) return {};
        return task_setting(reason, description.scenario.tasks[fact.task].models.get<TaskOptions>(),
                            settings);
    }
  }

  [[nodiscard]] std::string window_setting(const Description& description,
                                           const Fact& delivery) const override {
    const WorkerRules& rules = description.worker(delivery.worker);
    const std::int64_t multiplier =
        worker_settings(description.scenario, delivery.worker).worker_prefetch_multiplier;
    std::string setting = window_assignment("worker_prefetch_multiplier", multiplier);
    if (rules.widens_for_countdowns &&
        (description.scenario.tasks[delivery.task].countdown || delivery.retries > 0)) {
      setting += ", and each countdown widens the window";
    } else if (multiplier == 1 && !rules.task(delivery.task).acks_late) {
      setting += ", and an early ack makes room for one more";
    }
    return setting;
  }

  [[nodiscard]] std::string retry_delay_setting(const Task& task) const override {
    return assignment("default_retry_delay", task.models.get<TaskOptions>().default_retry_delay);
  }

  [[nodiscard]] std::string backoff_setting(const Task& task) const override {
    const double backoff = task.models.get<TaskOptions>().retry_backoff;
    return backoff > 0 ? fmt::format("retry_backoff = {}", backoff) : "";
  }

  [[nodiscard]] std::string_view requeue_settings(Reason ending) const override {
    if (ending == Reason::ChildKilled) return "task_reject_on_worker_lost";
    return ending == Reason::HardTimeLimit
               ? "task_acks_on_failure_or_timeout, or task_acks_on_timeout, is false"
               : "";
  }

  [[nodiscard]] std::string refusal(const Description& description, std::uint32_t group) const override {
    const std::string& remedy = description.groups[group].transient_queue_remedy;
    if (remedy.empty())
      return "a quorum queue takes no consumer with global qos, which this release of Celery always asks for";
    return fmt::format(
        "it permits no queue that is neither durable nor exclusive, and Celery declares one for control or "
        "gossip. To mend that, {}, or {}",
        remedy, description.scenario.broker.kind->phrases().permit_transient_queues);
  }

  [[nodiscard]] std::optional<RuleSet> rule_set(const WorkerGroup& group) const override {
    const Version version = group.models.get<Launch>().version;
    const Release release = release_for(version);
    return RuleSet{"Celery", version, release.name, release.measured};
  }

  [[nodiscard]] std::string code(const Scenario& scenario, const WorkerGroup& group,
                                 const Value::Table& keys) const override {
    std::string code = start_advice(scenario, group, keys) +
                       fmt::format("app.conf.update(\n    worker_concurrency={},\n", group.concurrency);
    for (const auto& [key, value] : keys_below(keys, "settings.")) {
      if (key != "worker_concurrency" && key.find('.') == std::string::npos)
        code += fmt::format("    {}={},\n", key, python_literal(value));
    }
    code += ")\n";
    if (const Value::Table transport = keys_below(keys, "settings.broker_transport_options.");
        !transport.empty())
      code += fmt::format("app.conf.broker_transport_options.update({})\n",
                          python_literal(Value::table(transport)));
    return code;
  }

  [[nodiscard]] std::string task_code(const Value::Table& keys) const override {
    std::vector<std::string> options;
    for (const auto& [key, value] : keys_below(keys, "options."))
      options.push_back(fmt::format("{}={}", key, python_literal(value)));
    return options.empty() ? "" : fmt::format("configured = app.task({})\n", fmt::join(options, ", "));
  }
};

}  // namespace

const FrameworkPhrases& Kind::phrases() const {
  static constexpr FrameworkPhrases kPhrases{
      .subject = "Celery",
      .program = "Celery worker",
      .worker = "Celery worker",
      .retry_limit = "max_retries",
      .heartbeat = "broker_heartbeat",
      .widest_window = "worker_eta_task_limit",
      .lower_prefetch = "prefetch less (worker_prefetch_multiplier)",
      .stop_blocking = "use the prefork pool",
      .stop_sharing_window = "use Celery 5.5 or later, or",
      .approximation = "Celery's workers are taken for plain consumers"};
  return kPhrases;
}

const FrameworkWords& Kind::words() const {
  static const Words kWords;
  return kWords;
}

}  // namespace acksim::celery

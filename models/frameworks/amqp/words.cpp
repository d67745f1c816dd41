#include "models/contract/words.hpp"

#include <fmt/format.h>

#include "models/contract/phrases.hpp"
#include "models/formats/python_literal.hpp"
#include "models/formats/version_text.hpp"
#include "models/frameworks/amqp/clients.hpp"
#include "models/frameworks/amqp/kind.hpp"
#include "models/frameworks/amqp/settings.hpp"

namespace acksim::amqp {
namespace {

const Settings& worker_settings(const Scenario& scenario, WorkerId worker) {
  return scenario.groups[scenario.workers[worker].group].models.get<Settings>();
}

class Words final : public FrameworkWords {
 public:
  [[nodiscard]] std::string setting(Reason reason, const Description& description,
                                    const Fact& fact) const override {
    using enum Reason;
    const Settings& settings = worker_settings(description.scenario, fact.worker);
    const Recovery& recovery = settings.recovery;
    switch (reason) {
      case AutoAck:
      case EarlyAck:
      case LateAck: return fmt::format(R"(ack = "{}")", name_of(settings.ack));
      case BatchAck: return assignment("ack_batch", settings.ack_batch);
      case MissedHeartbeats: return assignment("heartbeat", settings.heartbeat);
      case RetryPublish:
      case RetriesUsedUp:
        if (recovery.max_retries > 0) return assignment("max_retries", recovery.max_retries);
        [[fallthrough]];
      case RetryInProcess:
        return recovery.has_retries() ? assignment("immediate_retries", recovery.immediate_retries) : "";
      case Raised:
        if (recovery.on_exception == Answer::Ack) return {};
        return fmt::format(R"(on_exception = "{}")", word_for(recovery.on_exception));
      case RedeliveryFails: return "redelivery_fails = true";
      case MovedToErrorQueue: return assignment("error_queue", recovery.error_queue.value_or(""));
      case ExitAtTimeLimit:
      case SoftTimeLimit:
      case HardTimeLimit: return assignment("time_limit", recovery.time_limit);
      case WarmShutdown: return fmt::format(R"(on_term = "{}")", name_of(settings.on_term));
      case ShutdownTimeout: return assignment("shutdown_timeout", settings.shutdown_timeout);
      case Countdown: return R"(delays = "consumer")";
      default: return {};
    }
  }

  [[nodiscard]] std::string window_setting(const Description& description,
                                           const Fact& delivery) const override {
    const Settings& settings = worker_settings(description.scenario, delivery.worker);
    if (settings.poll != kNever) return assignment("poll", settings.poll);
    return settings.ack == AckMode::Auto ? R"(ack = "auto", which ignores prefetch)"
                                         : window_assignment("prefetch", settings.prefetch);
  }

  [[nodiscard]] std::string refusal(const Description& /*description*/,
                                    std::uint32_t /*group*/) const override {
    return "a quorum queue takes no consumer with global qos (global_qos = true)";
  }

  [[nodiscard]] std::string code(const Scenario& scenario, const WorkerGroup& group,
                                 const Value::Table& keys) const override {
    const auto& settings = group.models.get<Settings>();
    if (settings.poll != kNever) return "# One channel.basic_get(queue) at a time in each process.\n";
    if (const Client* client = settings.client) {
      return fmt::format("# In {}: a prefetch of {}, and {} at a time.\n", client->name, settings.prefetch,
                         group.concurrency);
    }
    std::string code;
    if (has_key(keys, "heartbeat"))
      code += fmt::format("parameters.heartbeat = {}\n", python_literal(settings.heartbeat));
    if (group.concurrency > 1)
      code += fmt::format("pool = ThreadPoolExecutor(max_workers={})\n", group.concurrency);
    code += fmt::format("channel.basic_qos(prefetch_count={}{})\n", settings.prefetch,
                        settings.global_qos ? ", global_qos=True" : "");
    const std::string priority =
        settings.consumer_priority == 0
            ? ""
            : fmt::format(R"(, arguments={{"x-priority": {}}})", settings.consumer_priority);
    for (const QueueId queue : group.queues) {
      code += fmt::format("channel.basic_consume({}, on_message, auto_ack={}{})\n",
                          python_string(scenario.queues[queue].name),
                          python_literal(settings.ack == AckMode::Auto), priority);
    }
    if (settings.ack == AckMode::Auto) return code;
    return code +
           fmt::format("# Ack {} the work{}.\n", settings.ack == AckMode::Late ? "after" : "before",
                       settings.ack_batch > 1
                           ? fmt::format(", once for every {} messages (multiple=True)", settings.ack_batch)
                           : "");
  }

  [[nodiscard]] std::optional<RuleSet> rule_set(const WorkerGroup& group) const override {
    const Client* client = group.models.get<Settings>().client;
    if (client == nullptr) return {};
    return RuleSet{std::string{client->name}, parse_version(client->version).value_or(Version{}),
                   client->version, client->was_run};
  }

  // Its retries are the worker's, and its tasks have no options.
  [[nodiscard]] std::string retry_delay_setting(const Task& /*task*/) const override { return "retry_delay"; }
  [[nodiscard]] std::string backoff_setting(const Task& /*task*/) const override { return {}; }
  [[nodiscard]] std::string_view requeue_settings(Reason /*ending*/) const override { return {}; }
  [[nodiscard]] std::string task_code(const Value::Table& /*keys*/) const override { return {}; }
};

}  // namespace

const FrameworkPhrases& Kind::phrases() const {
  static constexpr FrameworkPhrases kPhrases{.subject = "the consumer",
                                             .program = "pika consumer",
                                             .worker = "consumer",
                                             .retry_limit = "max_retries",
                                             .heartbeat = "heartbeat",
                                             .lower_prefetch = "lower prefetch",
                                             .stop_blocking = "run the work in a thread (blocking = false)",
                                             .stop_sharing_window = "turn global_qos off, or use"};
  return kPhrases;
}

const FrameworkWords& Kind::words() const {
  static const Words kWords;
  return kWords;
}

}  // namespace acksim::amqp

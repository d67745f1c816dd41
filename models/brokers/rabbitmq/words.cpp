#include "models/contract/words.hpp"

#include "models/brokers/rabbitmq/release.hpp"
#include "models/brokers/rabbitmq/settings.hpp"
#include "models/contract/phrases.hpp"
#include "models/formats/python_literal.hpp"

namespace acksim::rabbitmq {
namespace {

class Words final : public BrokerWords {
 public:
  [[nodiscard]] std::string setting(Reason reason, const Description& description,
                                    QueueId queue) const override {
    using enum Reason;
    const QueueRules& rules = description.queues[queue];
    const auto& options = description.scenario.queues[queue].models.get<QueueOptions>();
    switch (reason) {
      case Expired:
        return rules.message_ttl == kNever ? "expires" : assignment("x-message-ttl", rules.message_ttl);
      case MaxLength:
      case PublishRefused: return assignment("x-max-length", rules.max_length);
      case DeliveryLimit:
        return assignment("x-delivery-limit", rules.delivery_limit) +
               (options.arguments.delivery_limit ? "" : ", the default of this release");
      case NeverArrived:
      case NeverWritten: return "publisher.confirms = false";
      case NotDurable: return "durable = false";
      case NotPersistent: return "publisher.persistent = false";
      case BrokerDelay: return R"(type = "quorum", exchange_type = "topic")";
      default: return {};
    }
  }

  void add_rule_set(const Scenario& scenario, std::vector<RuleSet>& sets) const override {
    const Version version = scenario.broker.models.get<Settings>().version;
    const Release release = release_for(version);
    sets.insert(sets.begin(), RuleSet{"RabbitMQ", version, release.name, release.measured});
  }

  [[nodiscard]] std::string code(const QueueSettings& queue, const Value::Table& keys) const override {
    Value::Table arguments = keys_below(keys, "arguments.");
    if (has_key(keys, "type"))
      arguments.push_back({"x-queue-type", queue.models.get<QueueOptions>().type == QueueType::Quorum
                                               ? "quorum"
                                               : "classic"});
    if (arguments.empty()) return {};
    return "arguments.update(" + python_literal(Value::table(arguments), 1ms) + ")\n";
  }
};

}  // namespace

const BrokerPhrases& Kind::phrases() const {
  static constexpr BrokerPhrases kPhrases{
      .subject = "The broker",
      .ack_timeout = "consumer_timeout",
      .single_consumer = "x-single-active-consumer = true",
      .message_ttl = "x-message-ttl",
      .max_length = "x-max-length",
      .dead_letter_count = "x-death",
      .limit_deliveries = "use a quorum queue with an x-delivery-limit",
      .queue_for_shared_window = "a classic queue",
      .permit_transient_queues = "set broker.permit_transient_nonexcl_queues",
      .scaler = {"rabbitmq", "queueName", "value", "activationValue",
                 "mode: QueueLength\nprotocol: amqp\nhostFromEnv: BROKER_URL",
                 "mode: QueueLength\nprotocol: http\nhostFromEnv: MANAGEMENT_URL", true}};
  return kPhrases;
}

const BrokerWords& Kind::words() const {
  static const Words kWords;
  return kWords;
}

}  // namespace acksim::rabbitmq

#include "models/contract/words.hpp"

#include "models/brokers/sqs/kind.hpp"
#include "models/brokers/sqs/settings.hpp"
#include "models/contract/phrases.hpp"
#include "models/formats/python_literal.hpp"

namespace acksim::sqs {
namespace {

/// The release of Celery that was run against the emulator.
constexpr Version kMeasuredClient{5, 6, 3};

class Words final : public BrokerWords {
 public:
  void add_rule_set(const Scenario& /*scenario*/, std::vector<RuleSet>& sets) const override {
    for (RuleSet& set : sets) {
      set.product += " on SQS";
      set.measured = set.version.stands_for(kMeasuredClient);
      set.stand_in = "the emulator moto";
    }
  }

  [[nodiscard]] std::string setting(Reason reason, const Description& description,
                                    QueueId queue) const override {
    const auto& options = description.scenario.queues[queue].models.get<QueueOptions>();
    switch (reason) {
      case Reason::Expired: return assignment("MessageRetentionPeriod", options.retention);
      case Reason::DeliveryLimit: return assignment("maxReceiveCount", options.max_receive_count);
      case Reason::BackoffPolicy:
      case Reason::RequeueHides: return std::string{text_of(reason).setting};
      default: return {};
    }
  }

  [[nodiscard]] std::string code(const QueueSettings& /*queue*/, const Value::Table& keys) const override {
    const Value::Table attributes = keys_below(keys, "attributes.");
    if (attributes.empty()) return {};
    return "attributes.update(" + python_literal(Value::table(attributes), 1s) + ")\n";
  }
};

}  // namespace

const BrokerPhrases& Kind::phrases() const {
  static constexpr BrokerPhrases kPhrases{
      .subject = "SQS",
      .ack_timeout = "the visibility timeout",
      .ordered_groups = "message_groups",
      .limit_deliveries = "give the queue a RedrivePolicy",
      .scaler = {"aws-sqs-queue", "", "queueLength", "activationQueueLength",
                 "queueURLFromEnv: QUEUE_URL\nawsRegion: YOUR_REGION\nscaleOnInFlight: \"false\"",
                 "queueURLFromEnv: QUEUE_URL\nawsRegion: YOUR_REGION\nscaleOnInFlight: \"true\""},
      .pull = {
          .fetch_unread = "A long poll that {worker} has left open takes it, which hides it from all.",
          .given_back = "It becomes visible in {queue} again, because {worker} gave it back as it stopped.",
          .requeued = "It becomes visible in {queue} again, because {reason}.",
          .timed_out = "It becomes visible in {queue} again, because {reason}.",
          .came_back = "it became visible again",
          .comes_back = "it becomes visible again, since it is not deleted within the visibility timeout",
          .abandoned = "hidden",
          .slow_fetch = "waits out one long poll after another",
          .tells_requeue_apart = true}};
  return kPhrases;
}

const BrokerWords& Kind::words() const {
  static const Words kWords;
  return kWords;
}

}  // namespace acksim::sqs

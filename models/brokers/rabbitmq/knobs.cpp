#include "models/contract/knobs.hpp"

#include "models/brokers/rabbitmq/settings.hpp"

namespace acksim::rabbitmq {
namespace {

class Knobs final : public BrokerKnobs {
 public:
  void add_to(KnobList& list) const override {
    using enum Purpose;
    const Scenario& scenario = list.description.scenario;
    const char* const timeout_price = "A worker that hangs then keeps its messages for that long.";
    list.add({}, {.purpose = AckTimeout,
                  .key = "consumer_timeout",
                  .value = scenario.broker.models.get<Settings>().consumer_timeout,
                  .price = timeout_price});
    for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
      const auto add = [&](Knob knob) { list.add({KnobOwner::Table::Queue, queue}, std::move(knob)); };
      const auto& options = scenario.queues[queue].models.get<QueueOptions>();
      const QueueRules& rules = list.description.queues[queue];
      add({.purpose = Purpose::QueueType,
           .key = "type",
           .value = options.type == rabbitmq::QueueType::Quorum ? "quorum" : "classic",
           .candidates = {"classic", "quorum"}});
      const QueueSettings& settings = scenario.queues[queue];
      const char* const price =
          "In Celery these are `durable` in task_queues, task_default_delivery_mode, and confirm_publish in "
          "broker_transport_options. With confirms each publish waits for the disk.";
      add({Durability, "durable", settings.durable, true, price});
      add({Durability, "publisher.persistent", settings.publisher.persistent, true, price});
      add({Durability, "publisher.confirms", settings.publisher.confirms, true, price});
      add({Expiry, "arguments.x-message-ttl", rules.message_ttl, kNever});
      add({QueueLength, "arguments.x-max-length", limit_value(rules.max_length), "none",
           "The queue can then grow until the broker runs out of room. For a finite limit, look at "
           "peak_ready "
           "under `acksim run`."});
      add({.purpose = DeliveryLimit,
           .key = "arguments.x-delivery-limit",
           .value = limit_value(rules.delivery_limit),
           .price = "A queue's arguments cannot change once it is declared: use a policy."});
      add({.purpose = AckTimeout,
           .key = "arguments.x-consumer-timeout",
           .value = optional_value(options.arguments.consumer_timeout),
           .price = timeout_price,
           .unit = 1ms});
    }
  }
};

}  // namespace

const BrokerKnobs& Kind::knobs() const {
  static const Knobs kKnobs;
  return kKnobs;
}

}  // namespace acksim::rabbitmq

#include "models/brokers/rabbitmq/exchanges.hpp"
#include "models/brokers/rabbitmq/kind.hpp"
#include "models/brokers/rabbitmq/settings.hpp"
#include "models/reading/declarer.hpp"

namespace acksim::rabbitmq {
namespace {

using reading::Input, reading::Output, reading::Shape, reading::Written;

struct DeadLetterExchangeForm {};
struct DeadLetterKeyForm {};

void read(DeadLetterExchangeForm /*form*/, const Input& input, QueueId& target) {
  reading::read_as<std::string>(form::Text{}, input);  // One with a name is left to `follow_bindings`.
  // Without a routing key of its own, a message keeps the one that led it to this queue.
  target = look_up(form::Name::Queue, input, input.parent().parent().key());
}

Written write(DeadLetterExchangeForm /*form*/, QueueId target, const Output& output) {
  return target != kNone && output.scenario.broker.kind == &kind() ? Written{""} : std::nullopt;
}

Shape shape(DeadLetterExchangeForm /*form*/) { return reading::shape(form::Text{}); }

void read(DeadLetterKeyForm /*form*/, const Input& input, QueueId& target) {
  if (target == kNone)
    input.fail("RabbitMQ refuses it without an exchange", R"(add x-dead-letter-exchange = "")");
  if (input.parent()->find("x-dead-letter-exchange")->text().empty())
    return reading::read(form::Name::Queue, input, target);
  reading::read_as<std::string>(form::Text{}, input);
}

Written write(DeadLetterKeyForm /*form*/, QueueId target, const Output& output) {
  return reading::write(form::Name::Queue, output.scenario.broker.kind == &kind() ? target : kNone, output);
}

Shape shape(DeadLetterKeyForm /*form*/) { return reading::shape(form::Text{}); }

constexpr auto kPastedArguments = std::to_array<reading::PastedKeys>({
    {"x-queue-mode x-queue-version x-queue-master-locator x-queue-leader-locator "
     "x-quorum-initial-group-size x-quorum-target-group-size x-max-in-memory-length x-max-in-memory-bytes "
     "x-ha-policy",
     "*"},
    {"x-dead-letter-strategy", "at-most-once", reading::kRemoveIt},
    {"x-max-length-bytes", "", "messages have no size here: state it as x-max-length"},
    {"x-expires x-max-age x-stream-* x-delayed-retry-* x-consumer-disconnected-timeout", "",
     reading::kRemoveIt},
});

}  // namespace

const reading::PastedTable& pasted_arguments() {
  static const reading::PastedTable kTable{"arguments", kPastedArguments};
  return kTable;
}

void Kind::declare(reading::Declarer<BrokerSettings>& key) const {
  key.include<Settings>();
  declare_exchanges(key);
}

void Kind::declare(reading::Declarer<QueueSettings>& key) const {
  using S = QueueOptions;
  const form::Choice types{{"classic", "quorum"}};
  key.of_model<S>()("type", &S::type, types, "The kind of queue.");
  key.table("arguments", "RabbitMQ's queue arguments. A bare number is milliseconds.",
            [&](reading::Declarer<QueueSettings>& argument) {
              argument("x-dead-letter-exchange", &QueueSettings::dead_letter_queue, DeadLetterExchangeForm{},
                       R"(Where rejected, expired and overflowing messages go. "" is the default exchange.)")
                  .unset("they are discarded");
              argument("x-dead-letter-routing-key", &QueueSettings::dead_letter_queue, DeadLetterKeyForm{},
                       "Their new routing key. With the default exchange, the queue that they go to.")
                  .unset("they keep theirs");
              argument.of_model<S>().include(&S::arguments);
              argument.of_model<S>()("x-queue-type", &S::type, types, "The kind of queue.").alias_of("type");
              argument.accept(pasted_arguments());
            });
  key.of_model<S>()(
      "exchange_type", &S::exchange_type, form::Choice{{"direct", "topic"}},
      R"(The type of the exchange that Celery publishes through. With "topic" and any quorum queue in the app, the )"
      "broker holds countdowns.");
  declare_bindings(key);
}

}  // namespace acksim::rabbitmq

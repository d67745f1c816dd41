#include <fmt/format.h>

#include "models/brokers/rabbitmq/exchanges.hpp"
#include "models/brokers/rabbitmq/kind.hpp"
#include "models/brokers/rabbitmq/release.hpp"
#include "models/brokers/rabbitmq/settings.hpp"
#include "models/formats/syntax.hpp"
#include "models/reading/input.hpp"

namespace acksim::rabbitmq {
namespace {

using reading::Input;

constexpr auto kOnlyForQuorum =
    syntax::words("x-delivery-limit", "x-dead-letter-strategy", "x-quorum-initial-group-size");
constexpr auto kOnlyForClassic = syntax::words("x-queue-mode", "x-queue-version", "x-queue-master-locator");

void check_arguments(const Input& input, const QueueOptions& queue, const Value& given, Version version) {
  const auto refuse = [&](std::string_view key, std::string_view cause, std::string_view fix) {
    input.fail_at({"arguments", key}, cause, fix);
  };
  const QueueArguments& arguments = queue.arguments;
  const Release release = release_for(version);
  const bool is_classic = queue.type == QueueType::Classic;
  for (const Value::Entry& entry : given.entries()) {
    if (!is_among(entry.key,
                  is_classic ? std::span<const std::string_view>{kOnlyForQuorum} : kOnlyForClassic))
      continue;
    if (to_text(entry.value) == "none") continue;
    refuse(entry.key, fmt::format("RabbitMQ refuses it on a {} queue", is_classic ? "classic" : "quorum"),
           is_classic ? R"(remove it, or use type = "quorum")" : "remove it");
  }
  if (!is_classic && arguments.max_priority != 0) {
    refuse("x-max-priority", "RabbitMQ refuses it on a quorum queue",
           "remove it: from 4.0 they heed priorities without it");
  }
  if (!is_classic && arguments.overflow == Overflow::RejectPublishDlx) {
    refuse("x-overflow", "quorum queues do not have reject-publish-dlx",
           R"(use "reject-publish" or "drop-head")");
  }
  if (arguments.delivery_limit.value_or(0) < 0 && release.default_delivery_limit == kUnlimited) {
    refuse("x-delivery-limit",
           fmt::format("RabbitMQ {}.{} takes -1 as a limit that the first return exceeds", version.major,
                       version.minor),
           "remove it: that release has no limit by default");
  }
  if (arguments.consumer_timeout && !release.timeout_closes_channel && is_classic) {
    refuse("x-consumer-timeout", "from 4.3 RabbitMQ has no consumer timeout on classic queues",
           R"(remove it, or use type = "quorum")");
  }
  if (arguments.consumer_timeout && !release.per_queue_consumer_timeout) {
    refuse("x-consumer-timeout",
           fmt::format("RabbitMQ {}.{} does not have this argument", version.major, version.minor),
           "use broker.consumer_timeout instead");
  }
}

}  // namespace

void Kind::check(const Input& root) const {
  if (root.context().errors.empty()) follow_bindings(root);
  const Scenario& scenario = root.scenario();
  const auto& broker = scenario.broker.models.get<Settings>();
  if (broker.permit_transient_nonexcl_queues == false && broker.version < Version{3, 13}) {
    root.fail_at({"broker", "permit_transient_nonexcl_queues"}, "RabbitMQ cannot refuse them before 3.13",
                 "remove it");
  }
  for_each_named(root, "queues", scenario.queues, [&](const Input& input, QueueId id) {
    const auto& queue = scenario.queues[id].models.get<QueueOptions>();
    // Before 3.10 they had no expiry, and put every returned message at the front.
    if (queue.type == QueueType::Quorum && broker.version < Version{3, 10}) {
      input.fail_at({"type"}, "the quorum queues of RabbitMQ before 3.10 are not modelled",
                    R"(use broker.version = "3.10" or later)");
    }
    if (!scenario.queues[id].durable && queue.type == QueueType::Quorum)
      input.fail_at({"durable"}, "RabbitMQ refuses a quorum queue that is not durable", "make it true");
    if (!scenario.queues[id].durable && !broker.permit_transient_nonexcl_queues.value_or(
                                            release_for(broker.version).permits_transient_queues))
      input.fail_at({"durable"}, "this broker refuses a queue that is not durable", "make it true");
    if (const Value* arguments = input->find("arguments"))
      check_arguments(input, queue, *arguments, broker.version);
  });
}

}  // namespace acksim::rabbitmq

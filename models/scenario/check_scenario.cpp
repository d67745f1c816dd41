#include <unordered_set>

#include <fmt/format.h>

#include "models/brokers/rabbitmq/release.hpp"
#include "models/formats/syntax.hpp"
#include "models/scenario/consistency.hpp"

namespace acksim::reading {
namespace {

constexpr auto kOnlyForQuorum =
    syntax::words("x-delivery-limit", "x-dead-letter-strategy", "x-quorum-initial-group-size");
constexpr auto kOnlyForClassic = syntax::words("x-queue-mode", "x-queue-version", "x-queue-master-locator");

void check_on_redis(const Input& input, const rabbitmq::QueueSettings& queue) {
  if (const auto arguments = input.find("arguments"); arguments && !(*arguments)->entries().empty()) {
    arguments->entry((*arguments)->entries().front())
        .fail("Redis has no queue arguments", R"(remove it, or use the broker "rabbitmq")");
  }
  if (queue.type == rabbitmq::QueueType::Quorum) {
    input.fail_at({"type"}, "Redis has no quorum queues", R"(remove it, or use the broker "rabbitmq")");
  }
}

void check_arguments(const Input& input, const rabbitmq::QueueSettings& queue, const Value& given) {
  const auto refuse = [&](std::string_view key, std::string_view cause, std::string_view fix) {
    input.fail_at({"arguments", key}, cause, fix);
  };
  const rabbitmq::QueueArguments& arguments = queue.arguments;
  const Version version = input.scenario().broker.rabbitmq.version;
  const rabbitmq::Release release = rabbitmq::release_for(version);
  const bool is_classic = queue.type == rabbitmq::QueueType::Classic;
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
  if (!is_classic && arguments.overflow == rabbitmq::Overflow::RejectPublishDlx) {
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

void check_worker_names(const Input& root, const Scenario& scenario) {
  if (scenario.groups.size() < 2) return;
  std::unordered_set<std::string_view> names;
  for (const WorkerName& worker : scenario.workers) {
    if (names.insert(worker.name).second) continue;
    root.fail_at({"workers", scenario.groups[worker.group].name},
                 fmt::format("two workers are called {}", excerpt(worker.name)), "rename this table");
  }
}

}  // namespace

QueueId only_queue(const Input& input, std::string_view key) {
  const std::vector<rabbitmq::QueueSettings>& queues = input.scenario().queues;
  if (queues.empty()) input.fail("the scenario has no queue", "add a line [queues.jobs]");
  if (queues.size() > 1) {
    const std::string name = excerpt(queues.front().name);
    input.fail(fmt::format("{} is missing, and there are several queues", key),
               fmt::format("say which: {} = {}", key, key == "queues" ? "[" + name + "]" : name));
  }
  return 0;
}

void finish(const Input& input, rabbitmq::QueueSettings& queue) {
  if (input.scenario().broker.kind == BrokerKind::Redis) {
    check_on_redis(input, queue);
    return;
  }
  // Before 3.10 they had no expiry, and put every returned message at the front.
  if (queue.type == rabbitmq::QueueType::Quorum &&
      input.scenario().broker.rabbitmq.version < Version{3, 10}) {
    input.fail_at({"type"}, "the quorum queues of RabbitMQ before 3.10 are not modelled",
                  R"(use broker.version = "3.10" or later)");
  }
  if (const Value* arguments = input->find("arguments")) check_arguments(input, queue, *arguments);
}

void finish(const Input& input, Scenario& scenario) {
  if (scenario.tasks.empty()) {
    input.fail("the scenario has no task",
               R"(add [tasks.job] with count = 30 and duration = "200ms"; see acksim examples)");
  }
  if (scenario.warmup > 0s && scenario.warmup >= scenario.until) {
    input.fail_at({"warmup"}, "it lasts to the end of observation", "shorten it, or use a later until");
  }
  check_worker_names(input, scenario);
  if (!rabbitmq::permits_transient_queues(scenario.broker.rabbitmq) &&
      scenario.broker.rabbitmq.version < Version{3, 13}) {
    input.fail_at({"broker", "permit_transient_nonexcl_queues"}, "RabbitMQ cannot refuse them before 3.13",
                  "remove it");
  }
  check_consumers(input, scenario);
  check_celery(input, scenario);
}

}  // namespace acksim::reading

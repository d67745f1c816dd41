#include <unordered_set>

#include <fmt/core.h>

#include "models/rabbitmq/release.hpp"
#include "models/scenario/consistency.hpp"

namespace acksim::reading {
namespace {

void check_on_redis(const Input& input, const rabbitmq::QueueSettings& queue) {
  if (const auto arguments = input.find("arguments"); arguments && !(*arguments)->entries().empty()) {
    arguments->entry((*arguments)->entries().front())
        .fail("Redis has no queue arguments", R"(remove it, or use the broker "rabbitmq")");
  }
  if (queue.type == rabbitmq::QueueType::Quorum) {
    input.fail_at({"type"}, "Redis has no quorum queues", R"(remove it, or use the broker "rabbitmq")");
  }
}

void check_arguments(const Input& input, const rabbitmq::QueueSettings& queue) {
  const auto refuse = [&](std::string_view key, std::string_view cause, std::string_view fix) {
    input.fail_at({"arguments", key}, cause, fix);
  };
  const rabbitmq::QueueArguments& arguments = queue.arguments;
  const Version version = input.scenario().broker.rabbitmq.version;
  const rabbitmq::Release release = rabbitmq::release_for(version);
  if (queue.type == rabbitmq::QueueType::Classic) {
    if (arguments.delivery_limit) {
      refuse("x-delivery-limit", "RabbitMQ refuses it on a classic queue",
             R"(remove it, or use type = "quorum")");
    }
  } else if (arguments.max_priority != 0) {
    refuse("x-max-priority", "RabbitMQ refuses it on a quorum queue",
           "remove it: from 4.0 they heed priorities without it");
  } else if (arguments.overflow == rabbitmq::Overflow::RejectPublishDlx) {
    refuse("x-overflow", "quorum queues do not have reject-publish-dlx",
           R"(use "reject-publish" or "drop-head")");
  }
  if (arguments.delivery_limit.value_or(0) < 0 && release.default_delivery_limit == kUnlimited) {
    refuse("x-delivery-limit",
           fmt::format("RabbitMQ {}.{} refuses a negative limit", version.major, version.minor),
           "remove it: that release has no limit by default");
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
  } else if (input.has("arguments")) {
    check_arguments(input, queue);
  }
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
  check_consumers(input, scenario);
}

}  // namespace acksim::reading

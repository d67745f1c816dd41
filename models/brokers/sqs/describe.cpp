#include <algorithm>

#include "models/brokers/sqs/kind.hpp"
#include "models/brokers/sqs/settings.hpp"

namespace acksim::sqs {
namespace {

/// Celery 5.6 against the emulator moto on the same machine. The way to AWS is the `network_delay`.
const CostProfile& client_costs() {
  using enum Cost;
  static const CostProfile kCosts{{PublishGap, {9000}}, {PublishToQueue, {6000}}, {QueueService, {0}},
                                  {LogSync, {0}},       {QueueToWorker, {4000}},  {AckToBroker, {8000}},
                                  {JobGap, {1800}},     {JobOverhead, {1000}},    {PopToBroker, {5000}}};
  return kCosts;
}

QueueRules rules_of(const Scenario& scenario, const QueueSettings& queue) {
  const auto& options = queue.models.get<QueueOptions>();
  AckTimeout timeout{.limit = options.visibility_timeout.value_or(TransportOptions{}.visibility_timeout),
                     .reason = Reason::VisibilityTimeout,
                     .setting = "VisibilityTimeout",
                     .consequence = "it can run twice"};
  if (!options.visibility_timeout && !scenario.groups.empty()) {
    timeout.limit = scenario.groups.front().models.get<TransportOptions>().visibility_timeout;
    timeout.setting = "visibility_timeout";
    timeout.set_by = 0;
  }
  const bool has_limit = options.max_receive_count != kUnlimited;
  return {.noun = is_fifo(queue.name) ? "FIFO queue" : "SQS queue",
          .dead_letter_queue = queue.dead_letter_queue,
          .delivery_limit = has_limit ? options.max_receive_count - 1 : kUnlimited,

          .ack_timeout = timeout,
          .ordered_groups = is_fifo(queue.name) ? options.message_groups : kUnlimited,
          .cost_profile = &client_costs()};
}

}  // namespace

const Kind& kind() {
  static const Kind kKind;
  return kKind;
}

void Kind::describe(Description& description) const {
  const Scenario& scenario = description.scenario;
  description.broker = {.is_pulled = true,
                        .fetches_batches = true,
                        .notices_deaths = false,
                        .has_broadcasts = false,
                        .marks_redeliveries = false,
                        .keeps_rejected = true,
                        .can_lose_connections = false,
                        .has_biasing_race = true,
                        .client_costs = &client_costs(),
                        .fetch = {.tick = 1s}};
  for (const WorkerGroup& group : scenario.groups) {
    description.broker.longest_fetch =
        std::max(description.broker.longest_fetch, group.models.get<TransportOptions>().wait_time);
  }
  description.queues.reserve(scenario.queues.size());
  for (const QueueSettings& queue : scenario.queues) description.queues.push_back(rules_of(scenario, queue));
}

void Kind::let_messages_wait(Scenario& scenario) const {
  for (QueueSettings& queue : scenario.queues) {
    auto& options = queue.models.edit<QueueOptions>();
    options.visibility_timeout = options.retention = kLongestTime;
  }
}

}  // namespace acksim::sqs

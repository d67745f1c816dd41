#include <algorithm>

#include "models/brokers/redis/kind.hpp"
#include "models/brokers/redis/settings.hpp"

namespace acksim::redis {
namespace {

/// With Celery 5.6.
const CostProfile& client_costs() {
  using enum Cost;
  static const CostProfile kCosts{{PublishGap, {1100}},      {PublishToQueue, {2300}},
                                  {QueueService, {0}},       {LogSync, {0}},
                                  {QueueToWorker, {500}},    {AckToBroker, {600}},
                                  {JobGap, {1800}},          {JobOverhead, {1000}},
                                  {PopToRedis, {200}},       {EmptyPopLateness, {20'000}},
                                  {SweepLateness, {17'000}}, {SweepToReady, {15'000}}};
  return kCosts;
}

}  // namespace

const Kind& kind() {
  static const Kind kKind;
  return kKind;
}

void Kind::describe(Description& description) const {
  description.broker = {.is_pulled = true,
                        .notices_deaths = false,
                        .can_lose_connections = false,
                        .client_costs = &client_costs()};
  AckTimeout timeout{.reason = Reason::VisibilityTimeout,
                     .setting = "visibility_timeout",
                     .consequence = "it can run twice"};
  for (const WorkerGroup& group : description.scenario.groups) {
    const auto& options = group.models.get<TransportOptions>();
    // Each worker sweeps for all, so the shortest timeout counts.
    if (group.most_workers() > 0) timeout.limit = std::min(timeout.limit, options.visibility_timeout);
    description.broker.has_biasing_race |= group.queues.size() > 1 && options.keeps_chance_order();
  }
  description.queues.assign(description.scenario.queues.size(),
                            {.ack_timeout = timeout, .cost_profile = &client_costs()});
}

}  // namespace acksim::redis

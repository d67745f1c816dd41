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
                                  {PopToBroker, {200}},      {EmptyPopLateness, {20'000}},
                                  {SweepLateness, {17'000}}, {SweepToReady, {15'000}}};
  return kCosts;
}

}  // namespace

const Kind& kind() {
  static const Kind kKind;
  return kKind;
}

void Kind::describe(Description& description) const {
  const auto& settings = description.scenario.broker.models.get<Settings>();
  description.broker = {
      .is_pulled = true,
      .notices_deaths = false,
      .can_go_down = true,
      .answers_publishes = true,
      .snapshot_every = settings.persistence == Persistence::Rdb ? settings.snapshot_every : kNever,
      .client_costs = &client_costs(),
      .fetch = {.calls_before_start = 1, .waits_for_each = true}};
  AckTimeout timeout{.reason = Reason::VisibilityTimeout,
                     .setting = "visibility_timeout",
                     .consequence = "it can run twice"};
  for (std::uint32_t index = 0; index < description.scenario.groups.size(); ++index) {
    const WorkerGroup& group = description.scenario.groups[index];
    const auto& options = group.models.get<TransportOptions>();
    // Each worker sweeps for all, so the shortest timeout counts.
    if (group.most_workers() > 0 && options.visibility_timeout < timeout.limit) {
      timeout.limit = options.visibility_timeout;
      timeout.set_by = index;
    }
    description.broker.has_biasing_race |= group.queues.size() > 1 && options.keeps_chance_order();
  }
  description.queues.assign(description.scenario.queues.size(),
                            {.noun = "Redis list", .ack_timeout = timeout, .cost_profile = &client_costs()});
}

void Kind::let_messages_wait(Scenario& scenario) const {
  for (WorkerGroup& group : scenario.groups)
    group.models.edit<TransportOptions>().visibility_timeout = kLongestTime;
}

}  // namespace acksim::redis

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/brokers/redis/settings.hpp"
#include "models/contract/description.hpp"
#include "tests/engine/random_production.hpp"

namespace acksim::testing {

void draw_outages(Scenario& scenario, Dice& dice) {
  using enum BrokerFault;
  const bool is_redis = scenario.broker.kind->key() == "redis";
  if (!is_redis && scenario.broker.kind->key() != "rabbitmq") return;
  if (is_redis) {
    using enum redis::Persistence;
    scenario.broker.models.edit<redis::Settings>() = {dice.pick({Rdb, Rdb, Aof, None}),
                                                      dice.pick<Time>({1s, 5min})};
    if (dice.sometimes(0.5))
      scenario.faults.push_back({.worker = 0, .at = dice.time(), .disconnect = dice.time()});
  }
  bool can_fail_over = true;
  bool has_confirms = false;
  for (QueueSettings& queue : scenario.queues) {
    can_fail_over &=
        is_redis || queue.models.get<rabbitmq::QueueOptions>().type == rabbitmq::QueueType::Quorum;
    queue.publisher = {.persistent = !dice.sometimes(), .confirms = dice.sometimes(0.5)};
    if (dice.sometimes(0.5)) queue.publisher.retries_for = dice.pick<Time>({0s, 1s, kNever});
    has_confirms |= queue.publisher.confirms;
  }
  Time at{};
  for (std::int64_t left = dice.count(1, 2); left > 0; --left) {
    const BrokerFault kind = dice.pick({Restart, Kill, Kill, can_fail_over ? Failover : Restart,
                                        is_redis || has_confirms ? Kill : MemoryAlarm});
    at += dice.time() + 1ms;
    const Time length = dice.time();
    scenario.faults.push_back({.at = at, .broker = kind, .length = length});
    at += length;
  }
}

}  // namespace acksim::testing

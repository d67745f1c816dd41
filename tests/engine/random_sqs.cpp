#include "models/brokers/sqs/kind.hpp"
#include "models/brokers/sqs/settings.hpp"
#include "tests/engine/random_scenario.hpp"

namespace acksim::testing {

void move_to_sqs(Scenario& scenario, Dice& dice) {
  scenario.broker.kind = &sqs::kind();
  const bool is_fifo = dice.sometimes(0.3);
  for (QueueId id = 0; id < scenario.queues.size(); ++id) {
    QueueSettings& queue = scenario.queues[id];
    auto& options = queue.models.edit<sqs::QueueOptions>();
    options.visibility_timeout = dice.pick<Time>({5s, 30s, 30min});
    if (is_fifo) {
      queue.name += ".fifo";
      options.message_groups = dice.pick<std::int64_t>({1, 3, kUnlimited});
    }
    if (id + 1 < scenario.queues.size() && dice.sometimes(0.4)) {
      queue.dead_letter_queue = id + 1;
      options.max_receive_count = dice.count(1, 3);
    }
  }
  for (WorkerGroup& group : scenario.groups)
    group.models.edit<sqs::TransportOptions>().wait_time = dice.pick<Time>({1s, 10s});
}

}  // namespace acksim::testing

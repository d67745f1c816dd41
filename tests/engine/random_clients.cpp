#include "tests/engine/random_clients.hpp"

#include <algorithm>

#include "models/frameworks/amqp/kind.hpp"
#include "models/frameworks/amqp/settings.hpp"

namespace acksim::testing {
namespace {

/// The name of a queue where messages stay, if there is one.
std::optional<std::string> resting_place(const Scenario& scenario) {
  const Description description{scenario};
  for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
    const auto consumes = [&](const WorkerGroup& group) {
      return std::ranges::count(group.queues, queue) > 0;
    };
    if (std::ranges::none_of(scenario.groups, consumes) &&
        scenario.queues[queue].dead_letter_queue == kNone && description.queues[queue].message_ttl == kNever)
      return scenario.queues[queue].name;
  }
  return {};
}

amqp::Recovery any_recovery(const Scenario& scenario, bool acks_late, Dice& dice) {
  amqp::Recovery drawn;
  if (dice.sometimes(0.15)) return {.on_exception = Answer::Requeue};
  drawn.on_exception = dice.pick({Answer::Ack, Answer::Discard});
  if (dice.sometimes(0.5)) drawn.error_queue = resting_place(scenario);
  if (dice.sometimes(0.3)) drawn.time_limit = dice.positive_time();
  drawn.time_limit_exits = dice.sometimes(0.3);
  drawn.redelivery_fails = acks_late && dice.sometimes();
  if (!drawn.redelivery_fails && dice.sometimes(0.4)) drawn.immediate_retries = dice.count(1, 2);
  if (drawn.time_limit == kNever) drawn.immediate_retry_delay = dice.time();
  if (dice.sometimes(0.5)) return drawn;
  drawn.max_retries = dice.count(1, 3);
  if (dice.sometimes(0.8)) drawn.retry_delay = std::vector{dice.time(), dice.time()};
  drawn.retry_backoff = dice.pick({1.0, 2.0});
  if (dice.sometimes()) drawn.retry_jitter = std::vector{1.0, 2.0};
  drawn.reject_retried = dice.sometimes(0.1);
  return drawn;
}

}  // namespace

void draw_clients(Scenario& scenario, Dice& dice) {
  using amqp::OnTerm;
  const auto is_plain = [](const WorkerGroup& group) { return group.kind == &amqp::kind(); };
  if (!std::ranges::all_of(scenario.groups, is_plain) || dice.sometimes(0.3)) return;
  const auto delays = dice.pick({amqp::Delays::Consumer, amqp::Delays::Broker});
  for (WorkerGroup& group : scenario.groups) {
    auto& settings = group.models.edit<amqp::Settings>();
    if (group.concurrency == 1 && dice.sometimes(0.3))
      settings = {.reconnect_after = settings.reconnect_after, .poll = dice.positive_time()};
    settings.delays = delays;
    settings.on_term = dice.pick({OnTerm::Die, OnTerm::Finish, OnTerm::Drain});
    settings.cancel_on_term = dice.sometimes(0.7) || settings.on_term == OnTerm::Drain;
    if (dice.sometimes(0.4)) settings.shutdown_timeout = dice.time();
    settings.recovery = any_recovery(scenario, settings.ack == amqp::AckMode::Late, dice);
  }
  for (Task& task : scenario.tasks) {
    if (dice.sometimes(0.3)) task.countdown = Distribution::list({0s, dice.pick<Time>({300ms, 2500ms, 20s})});
  }
}

}  // namespace acksim::testing

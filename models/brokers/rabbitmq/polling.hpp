#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "models/brokers/rabbitmq/queues.hpp"
#include "models/contract/events.hpp"

// The looks of a client that polls with `basic.get` are simulated only when they can find a message.
namespace acksim::rabbitmq {

/// A look has found all of the channel's queues empty.
inline void fall_asleep(Channel& channel, std::span<Consumer> consumers, Time now) {
  channel.sleeps_since = now;
  for (Consumer& consumer : consumers) {
    consumer.source->has_limits = true;
    if (!std::exchange(consumer.is_asleep, true)) consumer.source->sleepers.push_back(&consumer);
  }
}

/// Each wakes for the first of its looks that can find what is ready now.
[[gnu::noinline]] void wake_sleepers(auto port, Queue& queue) {
  for (Consumer* const consumer : queue.sleepers) {
    Channel& channel = *consumer->channel;
    consumer->is_asleep = false;
    const Time since = std::exchange(channel.sleeps_since, kNever);
    if (since == kNever || channel.state != Channel::State::Open) continue;
    const Time period = port.spec(consumer->worker).rules->poll_sleep + port.round_trip();
    const Time look = first_tick_from(std::max(port.now(), since + period), since, period);
    port.at(std::max(port.now(), look - port.round_trip() / 2),
            WindowGranted{consumer->worker, channel.connection});
  }
  queue.sleepers.clear();
}

}  // namespace acksim::rabbitmq

#pragma once

#include <algorithm>

#include "models/brokers/rabbitmq/queues.hpp"

// When the server closes a channel by itself.
namespace acksim::rabbitmq {

/// The server looks at a channel, for missed heartbeats and overdue acks.
struct Inspection {
  WorkerId worker;
};

/// Makes sure that the server will look at this channel in time.
[[gnu::noinline, gnu::flatten]] void watch(auto port, WorkerId worker, Channel& channel) {
  if (channel.state == Channel::State::Closed || channel.watch_period == kNever) return;
  port.set(channel.watch, port.now() + channel.watch_period, Inspection{worker});
}

/// When the broker gives up on a silent client. It looks for bytes every `period`, counted from the
/// opening, and closes on the second empty look. A client that serves its socket sends twice as often.
inline Time heartbeat_deadline(Time period, Time opened, const Silence& silence) {
  if (period == 0s || silence.since == kNever) return kNever;
  const Time last_heartbeat = first_tick_after(silence.since, opened, period / 2) - period / 2;
  const Time last_byte = std::max(last_heartbeat, silence.last_frame);
  return first_tick_from(last_byte, opened + period, period) + 2 * period;
}

/// A channel checks only its oldest delivery, and only on its tick. A quorum queue that keeps the time itself
/// needs no tick.
inline Time ack_deadline(const Channel& channel, const Queues& queues, const Release& release,
                         const Settings& settings) {
  if (channel.state != Channel::State::Open) return kNever;
  for (const Message& message : channel.unacked) {
    const Time timeout = queues[message.envelope.queue].rules.ack_timeout.limit;
    if (timeout == kNever) continue;
    if (!release.timeout_closes_channel) return message.delivered + timeout;
    return first_tick_after(message.delivered + timeout, channel.tick_origin, settings.channel_tick_interval);
  }
  return kNever;
}

}  // namespace acksim::rabbitmq

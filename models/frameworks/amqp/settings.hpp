#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "models/protocol/answer.hpp"
#include "models/settings/form.hpp"
#include "sim/time.hpp"

namespace acksim::amqp {

enum class AckMode : std::uint8_t { Late, Early, Auto };

constexpr std::string_view name_of(AckMode mode) {
  return std::array{"late", "early", "auto"}.at(static_cast<std::size_t>(mode));
}

/// With late acks. The handler catches an exception, logs it and acks.
constexpr Verdict verdict_on(TaskEnd end) {
  switch (end) {
    case TaskEnd::Succeeded: return {Answer::Ack, Reason::LateAck};
    case TaskEnd::Requeued: return {Answer::Requeue, Reason::RequeueRequested};
    case TaskEnd::Rejected: return {Answer::Discard, Reason::RejectRequested};
    case TaskEnd::Quarantined: return {Answer::Discard, Reason::Quarantined};
    default: return {Answer::Ack, Reason::Raised};
  }
}

struct Settings {
  std::int64_t prefetch = 0;
  bool global_qos = false;
  std::int64_t consumer_priority = 0;
  AckMode ack = AckMode::Late;
  std::int64_t ack_batch = 1;
  Time ack_flush_after = kNever;
  Time heartbeat = 60s;
  std::optional<bool> blocking;  // Unset: at concurrency 1.
  std::optional<Time> connect;   // Unset: at its start.
  Time reconnect_after = kNever;

  static void declare(auto& key) {
    using S = Settings;
    key("prefetch", &S::prefetch, form::Whole{.most = 65535},
        "How many unacked messages each consumer may hold. 0 is no limit.");
    key("global_qos", &S::global_qos, form::Flag{}, "The consumers of the channel share one window.");
    key("consumer_priority", &S::consumer_priority, form::Whole{.least = -form::kBillion},
        "While a consumer with a higher one has room, it gets every message.");
    key("ack", &S::ack, form::Choice{{"late", "early", "auto"}},
        "When it acks: after the work, as the work starts, or not at all.");
    key("ack_batch", &S::ack_batch, form::Whole{.least = 1}, "One ack for every N messages.");
    key("ack_flush_after", &S::ack_flush_after, form::Span{.or_never = true},
        "Sends the owed acks this long after the first. Without it, they stay owed.");
    key("heartbeat", &S::heartbeat, form::Span{}, "The connection's heartbeat timeout. \"0s\" turns it off.");
    key("blocking", &S::blocking, form::Flag{},
        "The work runs on the connection's thread, as in a pika callback, so no heartbeat is sent meanwhile.")
        .unset("true at concurrency 1");
    key("connect", &S::connect, form::Span{.least = -kLongestTime},
        "When its connection and channel open: the phase of the broker's checks.")
        .unset("its start");
    key("reconnect_after", &S::reconnect_after, form::Span{.or_never = true},
        "From learning that its channel is gone until it opens a new connection.");
  }
};

}  // namespace acksim::amqp

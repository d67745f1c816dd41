#pragma once

#include <cstdint>
#include <string_view>

#include "models/protocol/names.hpp"

namespace acksim::rabbitmq {

enum class QuorumPriorities : std::uint8_t { Ignored, TwoHighForOneNormal, Strict };

/// What differs between releases of RabbitMQ. The defaults are those of 3.10.
struct Release {
  std::string_view name;  // Of the rule set: "3.10".
  bool measured = false;  // This very release was run; otherwise its rules come from source and changelog.

  bool per_queue_consumer_timeout = false;
  std::int64_t default_delivery_limit = kUnlimited;
  QuorumPriorities quorum_priorities = QuorumPriorities::Ignored;
  bool priority_displaces_active_consumer = false;  // On a quorum queue.
  bool dead_letter_keeps_redelivered = false;       // From one quorum queue to another, after a reject.
  bool global_qos = true;                           // Otherwise it is taken as a window for each consumer.
  bool permits_transient_queues = true;  // By default: those that are neither durable nor exclusive.
  bool timeout_closes_channel = true;    // Otherwise only quorum queues time a consumer out.
  bool nack_counts_as_delivery = true;   // Toward the delivery limit; so does a timeout.
};

Release release_for(Version version);

}  // namespace acksim::rabbitmq

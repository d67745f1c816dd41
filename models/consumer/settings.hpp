#pragma once

#include <cstdint>
#include <optional>

#include "sim/time.hpp"

namespace acksim::consumer {

enum class AckMode : std::uint8_t { Late, Early, Auto };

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
};

}  // namespace acksim::consumer

#pragma once

#include <compare>
#include <cstdint>

namespace acksim {

// Names become indices into the scenario's lists when it is read.
using QueueId = std::uint32_t;
using TaskId = std::uint32_t;
using WorkerId = std::uint32_t;
using ResourceId = std::uint32_t;

/// No such queue, task, worker, slot or resource.
inline constexpr std::uint32_t kNone = UINT32_MAX;

/// A count with no limit.
inline constexpr std::int64_t kUnlimited = INT64_MAX;

/// A release of RabbitMQ or Celery. Patch levels change no rule.
struct Version {
  int major = 0;
  int minor = 0;
  friend auto operator<=>(const Version&, const Version&) = default;
};

}  // namespace acksim

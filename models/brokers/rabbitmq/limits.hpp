#pragma once

#include <cstdint>

#include "models/brokers/rabbitmq/release.hpp"
#include "models/brokers/rabbitmq/settings.hpp"

namespace acksim::rabbitmq {

/// What prefetch 0 means on a quorum queue.
inline constexpr std::uint32_t kUnlimitedQuorumWindow = 2000;

/// How often a message may return to the queue; may be kUnlimited.
inline std::int64_t delivery_limit_of(const QueueSettings& queue, const Release& release) {
  const std::int64_t limit = queue.arguments.delivery_limit.value_or(release.default_delivery_limit);
  return queue.type == QueueType::Quorum && limit >= 0 ? limit : kUnlimited;
}

}  // namespace acksim::rabbitmq

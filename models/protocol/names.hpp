#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace acksim {

// Names become indices into the scenario's lists when it is read.
using QueueId = std::uint32_t;
using TaskId = std::uint32_t;
using WorkerId = std::uint32_t;
using ResourceId = std::uint32_t;
using WorkflowId = std::uint32_t;

/// No such queue, task, worker, slot or resource.
inline constexpr std::uint32_t kNone = UINT32_MAX;

/// A count with no limit.
inline constexpr std::int64_t kUnlimited = INT64_MAX;

/// A release of RabbitMQ or Celery. Versions are ordered by their series alone, so 5.6.0 is `>= {5, 6}`.
struct Version {
  static constexpr int kUnstated = INT32_MAX;  // Stands for the latest patch release.

  int major = 0;
  int minor = 0;
  int patch = kUnstated;

  /// For a rule that came with a patch release.
  [[nodiscard]] constexpr bool is_from(Version first) const {
    return *this > first || (*this >= first && patch >= first.patch);
  }

  /// It names this very release, or only its series.
  [[nodiscard]] constexpr bool stands_for(Version release) const {
    return *this == release || *this == Version{release.major, release.minor};
  }

  [[nodiscard]] std::string text() const {
    return std::to_string(major) + '.' + std::to_string(minor) +
           (patch == kUnstated ? "" : '.' + std::to_string(patch));
  }

  friend bool operator==(const Version&, const Version&) = default;
  friend constexpr std::weak_ordering operator<=>(const Version& left, const Version& right) {
    return left.major != right.major ? left.major <=> right.major : left.minor <=> right.minor;
  }
};

}  // namespace acksim

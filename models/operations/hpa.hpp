#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/settings/autoscaler.hpp"

namespace acksim::operations {

/// The arithmetic of Kubernetes' HorizontalPodAutoscaler, for a metric with a target for each pod.
class Hpa {
 public:
  explicit Hpa(const Autoscaler& settings) : settings_(&settings) {}

  void reset(std::int64_t replicas);

  /// What the messages ask for, before stabilisation and limits. `present` counts a rollout's surge too.
  [[nodiscard]] std::int64_t recommend(double messages, std::int64_t present) const;

  /// One look. Returns the new number of replicas.
  std::int64_t step(Time now, std::int64_t replicas, std::int64_t recommended);

 private:
  struct Sample {
    Time time;
    std::int64_t value;
  };

  /// The highest of the values within a window.
  struct Highest {
    std::int64_t add(Sample sample, Time window);
    std::vector<Sample> samples;  // Each is lower than the one before.
  };

  [[nodiscard]] std::int64_t limit(Time now, std::int64_t replicas, const std::optional<ScaleRules>& rules,
                                   int sign) const;

  const Autoscaler* settings_;
  Highest highest_;
  Highest lowest_;  // Of the values negated.
  std::vector<Sample> changes_;
};

}  // namespace acksim::operations

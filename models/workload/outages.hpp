#pragma once

#include <algorithm>
#include <span>

#include "models/settings/resource.hpp"

namespace acksim::workload {

/// The first that is not over by then, if any.
inline const Outage* next_outage(const ResourceSettings& resource, Time time) {
  const auto next = std::ranges::upper_bound(resource.outages, time, {}, &Outage::to);
  return next == resource.outages.end() ? nullptr : &*next;
}

inline const Outage* outage_at(const ResourceSettings& resource, Time time) {
  const Outage* const next = next_outage(resource, time);
  return next != nullptr && next->from <= time ? next : nullptr;
}

/// How work fares from now on, while it holds some resources.
struct Pace {
  const Outage* outage = nullptr;  // The worst that is under way.
  ResourceId resource = kNone;     // Whose that is.
  Time changes = kNever;           // When one next begins or ends.
};

inline Pace pace_at(Time now, std::span<const ResourceUse> held,
                    std::span<const ResourceSettings> resources) {
  const auto severity = [](const Outage& outage) {
    return std::tuple{outage.down == WhenDown::Fail, outage.down.has_value(), outage.slowdown.value_or(1)};
  };
  Pace pace;
  for (const ResourceUse& use : held) {
    const Outage* const next = next_outage(resources[use.resource], now);
    if (next == nullptr) continue;
    pace.changes = std::min(pace.changes, next->from > now ? next->from : next->to);
    if (next->from > now || (pace.outage != nullptr && severity(*pace.outage) >= severity(*next))) continue;
    pace.outage = next;
    pace.resource = use.resource;
  }
  return pace;
}

}  // namespace acksim::workload

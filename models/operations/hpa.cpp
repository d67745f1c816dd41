#include "models/operations/hpa.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace acksim::operations {
namespace {

constexpr std::array<ScalePolicy, 2> kUsualUp{{{.pods = 4}, {.percent = 100}}};
constexpr std::array<ScalePolicy, 1> kUsualDown{{{.percent = 100}}};

std::span<const ScalePolicy> policies_of(const std::optional<ScaleRules>& rules, int sign) {
  if (rules && !rules->policies.empty()) return rules->policies;
  if (sign > 0) return kUsualUp;
  return kUsualDown;
}

}  // namespace

std::int64_t Hpa::Highest::add(Sample sample, Time window) {
  std::erase_if(samples, [&](const Sample& old) {
    return old.time <= sample.time - window || old.value <= sample.value;
  });
  samples.push_back(sample);
  return samples.front().value;
}

void Hpa::reset(std::int64_t replicas) {
  // A new HPA takes what it finds for its first recommendation.
  highest_.samples.assign(1, {0s, replicas});
  lowest_.samples.assign(1, {0s, -replicas});
  changes_.clear();
}

std::int64_t Hpa::recommend(double messages, std::int64_t present) const {
  const double asked = messages / settings_->target;
  const auto pods = static_cast<double>(present);
  const bool is_near =
      asked >= pods * (1 - settings_->tolerance) && asked <= pods * (1 + settings_->tolerance);
  return static_cast<std::int64_t>(std::clamp(is_near ? pods : std::ceil(asked),
                                              std::max(static_cast<double>(settings_->min), 1.0),
                                              static_cast<double>(settings_->max)));
}

std::int64_t Hpa::step(Time now, std::int64_t replicas, std::int64_t recommended) {
  const Autoscaler& settings = *settings_;
  const std::int64_t highest = highest_.add({now, recommended}, settings.down_window());
  // Without a `behavior` the HPA has older rules: the highest recent recommendation also counts upwards.
  if (!settings.scale_up && !settings.scale_down)
    return std::min(highest, std::max<std::int64_t>(2 * replicas, 4));

  const std::int64_t lowest = -lowest_.add({now, -recommended}, settings.up_window());
  const std::int64_t next = std::clamp(std::clamp(replicas, lowest, highest),
                                       std::min(replicas, limit(now, replicas, settings.scale_down, -1)),
                                       std::max(replicas, limit(now, replicas, settings.scale_up, 1)));
  if (next == replicas) return next;
  const Time longest =
      std::max(std::ranges::max(policies_of(settings.scale_up, 1), {}, &ScalePolicy::period).period,
               std::ranges::max(policies_of(settings.scale_down, -1), {}, &ScalePolicy::period).period);
  std::erase_if(changes_, [&](const Sample& change) { return change.time <= now - longest; });
  changes_.push_back({now, next - replicas});
  return next;
}

/// How far the policies let it go, up (+1) or down (-1).
std::int64_t Hpa::limit(Time now, std::int64_t replicas, const std::optional<ScaleRules>& rules,
                        int sign) const {
  const SelectPolicy select = rules ? rules->select : SelectPolicy::Max;
  if (select == SelectPolicy::Disabled) return replicas;
  const bool takes_highest = (select == SelectPolicy::Max) == (sign > 0);
  std::int64_t limit = takes_highest ? INT64_MIN : INT64_MAX;
  for (const ScalePolicy& policy : policies_of(rules, sign)) {
    std::int64_t before = replicas;
    for (const Sample& change : changes_) before -= change.time > now - policy.period ? change.value : 0;
    const double share =
        static_cast<double>(before) * (1 + sign * static_cast<double>(policy.percent.value_or(0)) / 100);
    const std::int64_t allowed = policy.pods ? before + sign * *policy.pods
                                             : static_cast<std::int64_t>(sign > 0 ? std::ceil(share) : share);
    limit = takes_highest ? std::max(limit, allowed) : std::min(limit, allowed);
  }
  return limit;
}

}  // namespace acksim::operations

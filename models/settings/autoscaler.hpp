#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/settings/form.hpp"

namespace acksim {

enum class ScalerKind : std::uint8_t { Keda, Direct };
enum class ScaleMetric : std::uint8_t { Ready, ReadyAndUnacked };
enum class SelectPolicy : std::uint8_t { Max, Min, Disabled };

/// It has one of `pods` and `percent`.
struct ScalePolicy {
  std::optional<std::int64_t> pods;
  std::optional<std::int64_t> percent;
  Time period = 15s;

  static void declare(auto& key) {
    using S = ScalePolicy;
    key("pods", &S::pods, form::Whole{.least = 1}, "The most workers that come or go in a period.");
    key("percent", &S::percent, form::Whole{.least = 1},
        "Instead of `pods`: as a share of those at the beginning of the period.");
    key("period", &S::period, form::Span{.least = 1ms}, "`periodSeconds`.");
  }
};

/// One direction of the HPA's `behavior`.
struct ScaleRules {
  std::optional<Time> stabilization;
  SelectPolicy select = SelectPolicy::Max;
  std::vector<ScalePolicy> policies;

  static void declare(auto& key) {
    using S = ScaleRules;
    key("stabilization", &S::stabilization, form::Span{},
        "`stabilizationWindowSeconds`: it scales only as far as all readings of this recent period ask for.")
        .unset("0s up, 5m down");
    key("select", &S::select, form::Choice{{"max", "min", "disabled"}},
        "`selectPolicy`: the policy that allows the most change, the least, or no change at all.");
    key("policies", &S::policies, form::Tables{},
        "Limits on the change. Without any: up, 4 pods or 100% in 15 s; down, no limit.");
  }
};

/// Aims at one worker for every `target` messages in the group's queues.
struct Autoscaler {
  static constexpr Time kDownStabilization = 5min;

  std::int64_t min = 0;
  std::int64_t max = 1;
  ScaleMetric metric = ScaleMetric::Ready;
  double target = 5;
  Time poll = 30s;
  Time cooldown = 5min;
  Time startup = 5s;
  Time grace = 30s;
  ScalerKind kind = ScalerKind::Keda;
  double activation = 0;
  Time sync = 15s;
  double tolerance = 0.1;
  std::optional<ScaleRules> scale_up;
  std::optional<ScaleRules> scale_down;

  [[nodiscard]] Time up_window() const { return scale_up ? scale_up->stabilization.value_or(0s) : 0s; }
  [[nodiscard]] Time down_window() const {
    return scale_down ? scale_down->stabilization.value_or(kDownStabilization) : kDownStabilization;
  }

  static void declare(auto& key) {
    using S = Autoscaler;
    key("kind", &S::kind, form::Choice{{"keda", "direct"}},
        "KEDA with Kubernetes' HPA, or a script that sets the number at each poll, on fixed machines.");
    key("min", &S::min, form::Whole{}, "The fewest workers: `minReplicaCount`.");
    key("max", &S::max, form::Whole{.least = 1}, "The most workers: `maxReplicaCount`.").required();
    key("metric", &S::metric, form::Choice{{"ready", "ready_and_unacked"}},
        "The messages that it counts in the workers' queues.");
    key("target", &S::target, form::Number{.least = 0.001}, "It aims at one worker for this many messages.");
    key("activation", &S::activation, form::Number{},
        "KEDA's `activationValue`: the queues are active with more messages than this.");
    key("poll", &S::poll, form::Span{.least = 1ms},
        "KEDA's `pollingInterval`, for the steps from and to zero. With `direct`, for every step.");
    key("cooldown", &S::cooldown, form::Span{},
        "KEDA's `cooldownPeriod`: from the last active poll until zero. With `direct`, it keeps as many "
        "workers as any poll this recent asked for.");
    key("sync", &S::sync, form::Span{.least = 1ms},
        "How often the Horizontal Pod Autoscaler (HPA) reads the metric.");
    key("tolerance", &S::tolerance, form::Number{.most = 1},
        "The HPA changes nothing while the messages for each worker are this near to `target`.");
    key("startup", &S::startup, form::Span{}, "From asking for a worker until it is ready.");
    key("grace", &S::grace, form::Span{.or_never = true},
        "From TERM until KILL, for a worker that it removes. The newest go first.");
    key("scale_up", &S::scale_up, form::Table{},
        "The HPA's `behavior.scaleUp`. With neither this nor `scale_down`, a step at most doubles the "
        "workers, or goes to 4.");
    key("scale_down", &S::scale_down, form::Table{}, "The HPA's `behavior.scaleDown`.");
  }
};

}  // namespace acksim

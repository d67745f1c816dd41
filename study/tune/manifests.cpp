#include "study/tune/manifests.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/contract/phrases.hpp"
#include "models/formats/quantity.hpp"
#include "study/run/metric_set.hpp"
#include "study/text/fields.hpp"

namespace acksim::tune {
namespace {

/// Kubernetes takes whole seconds.
std::int64_t whole_seconds(Time time) { return std::chrono::ceil<std::chrono::seconds>(time).count(); }

std::string spelled(Amount amount) { return fmt::format("{}{}", amount.value, amount.is_percent ? "%" : ""); }

std::string deployment(const WorkerGroup& group, const Deploy* deploy) {
  std::string spec;
  if (!group.autoscale) spec += fmt::format("  replicas: {}\n", group.count.value_or(1));
  if (deploy != nullptr) {
    spec += fmt::format("  strategy:\n    rollingUpdate: {{ maxSurge: {}, maxUnavailable: {} }}\n",
                        spelled(deploy->max_surge), spelled(deploy->max_unavailable));
    if (deploy->available_after) {
      spec +=
          fmt::format("  # Set a readiness probe and minReadySeconds so that a new pod counts after {} s.\n",
                      whole_seconds(*deploy->available_after));
    }
    if (group.autoscale && group.autoscale->grace != deploy->grace) {
      spec += fmt::format(
          "  # The runs had a grace of {} in a rollout and {} in scaling down, but a pod has only one.\n",
          spell_time(deploy->grace), spell_time(group.autoscale->grace));
    }
  }
  const Time grace =
      std::max(deploy != nullptr ? deploy->grace : 0s, group.autoscale ? group.autoscale->grace : 0s);
  if (grace != kNever && (deploy != nullptr || group.autoscale))
    spec += fmt::format("  template:\n    spec:\n      terminationGracePeriodSeconds: {}\n",
                        whole_seconds(grace));
  return spec.empty() ? "" : "kind: Deployment\nspec:\n" + spec;
}

std::string behavior(std::string_view direction, const std::optional<ScaleRules>& rules, Time window) {
  if (!rules) return {};
  std::string out =
      fmt::format("        {}:\n          stabilizationWindowSeconds: {}\n          selectPolicy: {}\n",
                  direction, whole_seconds(window),
                  std::array{"Max", "Min", "Disabled"}.at(static_cast<std::size_t>(rules->select)));
  if (!rules->policies.empty()) out += "          policies:\n";
  for (const ScalePolicy& policy : rules->policies) {
    out += fmt::format("            - {{ type: {}, value: {}, periodSeconds: {} }}\n",
                       policy.pods ? "Pods" : "Percent", policy.pods.value_or(policy.percent.value_or(0)),
                       whole_seconds(policy.period));
  }
  return out;
}

std::string triggers(const Scenario& scenario, const WorkerGroup& group, const Autoscaler& scaler) {
  const ScalerPhrases& keys = scenario.broker.kind->phrases().scaler;
  const bool counts_unacked = scaler.metric == ScaleMetric::ReadyAndUnacked;
  const std::set<QueueId> queues(group.queues.begin(), group.queues.end());
  const bool can_state_target = keys.takes_fractions || scaler.target == std::floor(scaler.target);
  if (keys.type.empty() || (counts_unacked && keys.counting_unacked.empty()) || queues.size() > 1 ||
      !can_state_target) {
    return fmt::format(
        "  # triggers: the {} messages of its queues, added up, with a target of {}.\n"
        "  # No one trigger of KEDA for this broker takes that, so use a metric such as Prometheus's.\n",
        counts_unacked ? "ready and unacked" : "ready", scaler.target);
  }
  std::string out = fmt::format("  triggers:\n    - type: {}\n      metadata:\n", keys.type);
  if (!keys.queue.empty())
    out += fmt::format("        {}: {}\n", keys.queue,
                       text::json_text(scenario.queues[group.queues.front()].name));
  // Messages come whole, so more than 2.5 of them is more than 2.
  out += fmt::format("        {}: \"{}\"\n        {}: \"{}\"\n", keys.target, scaler.target, keys.activation,
                     std::floor(scaler.activation));
  for (const std::string_view line :
       split_trimmed(counts_unacked ? keys.counting_unacked : keys.counting_ready, '\n'))
    out += fmt::format("        {}\n", line);
  return out;
}

std::string scaled_object(const Scenario& scenario, const WorkerGroup& group, const Autoscaler& scaler) {
  std::string out = fmt::format(
      "kind: ScaledObject\nspec:\n  minReplicaCount: {}\n  maxReplicaCount: {}\n  pollingInterval: {}\n  "
      "cooldownPeriod: {}\n",
      scaler.min, scaler.max, whole_seconds(scaler.poll), whole_seconds(scaler.cooldown));
  if (const Autoscaler usual; scaler.sync != usual.sync || scaler.tolerance != usual.tolerance) {
    out += fmt::format(
        "  # The cluster's controller manager needs --horizontal-pod-autoscaler-sync-period={}s\n"
        "  # and --horizontal-pod-autoscaler-tolerance={}.\n",
        whole_seconds(scaler.sync), scaler.tolerance);
  }
  if (scaler.scale_up || scaler.scale_down) {
    out += "  advanced:\n    horizontalPodAutoscalerConfig:\n      behavior:\n" +
           behavior("scaleUp", scaler.scale_up, scaler.up_window()) +
           behavior("scaleDown", scaler.scale_down, scaler.down_window());
  }
  return out + triggers(scenario, group, scaler);
}

}  // namespace

std::string manifests_for(const Scenario& scenario, std::uint32_t index) {
  const WorkerGroup& group = scenario.groups[index];
  const auto found = std::ranges::find(scenario.deploys, index, &Deploy::group);
  const Deploy* const rollout = found == scenario.deploys.end() || found->batch ? nullptr : &*found;
  if (!group.autoscale) return rollout == nullptr ? "" : deployment(group, rollout);
  if (group.autoscale->kind != ScalerKind::Keda) return {};
  const std::string first = deployment(group, rollout);
  return first + (first.empty() ? "" : "---\n") + scaled_object(scenario, group, *group.autoscale);
}

}  // namespace acksim::tune

#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "models/contract/connection.hpp"
#include "models/operations/hpa.hpp"
#include "models/operations/replicas.hpp"

namespace acksim::operations {

/// Runs the autoscalers. KEDA takes a group from and to zero, and the HPA does the rest. A direct one starts
/// and retires numbered workers at each poll.
class Scaler {
 public:
  struct Poll {
    static constexpr bool kIsPeriodic = true;
    std::uint32_t group;
  };
  struct Sync {
    static constexpr bool kIsPeriodic = true;
    std::uint32_t group;
  };
  using Events = TypeList<Poll, Sync>;

  Scaler(const Scenario& scenario, Supervisor& supervisor, Replicas& replicas)
      : scenario_(scenario),
        supervisor_(supervisor),
        replicas_(replicas),
        scaled_of_(scenario.groups.size()) {
    for (std::uint32_t group = 0; group < scenario.groups.size(); ++group) {
      scaled_of_[group] = scaled_.size();
      if (const auto& settings = scenario.groups[group].autoscale)
        scaled_.push_back({group, &*settings, Hpa{*settings}});
    }
  }

  void start(auto port) {
    for (Scaled& scaled : scaled_) {
      port.at({}, Poll{scaled.group});
      if (scaled.settings->kind == ScalerKind::Direct) {
        last_wanted_.assign(scenario_.workers.size(), Time{});
        continue;
      }
      scaled.hpa.reset(replicas_.wanted(scaled.group));
      scaled.last_active = {};
      // The two share no phase, so the HPA looks half a period later on average.
      port.at(scaled.settings->sync / 2, Sync{scaled.group});
    }
  }

  /// Whether the next poll would start a worker.
  [[nodiscard]] bool can_move_a_message(auto port, Poll poll) const {
    const Scaled& scaled = scaled_[scaled_of_[poll.group]];
    if (scaled.settings->kind == ScalerKind::Keda)
      return replicas_.wanted(poll.group) == 0 && is_active(port, scaled);
    const std::size_t wanted = wanted_directly(port, scaled);
    return wanted > 0 && supervisor_.is_retired(replicas_.members(poll.group)[wanted - 1]);
  }

  [[nodiscard]] bool can_move_a_message(auto port, Sync sync) const {
    const Scaled& scaled = scaled_[scaled_of_[sync.group]];
    const auto& up = scaled.settings->scale_up;
    const std::int64_t replicas = replicas_.wanted(sync.group);
    return replicas > 0 && recommended(port, scaled) > replicas &&
           (!up || up->select != SelectPolicy::Disabled);
  }

  void handle(auto port, Poll poll) {
    Scaled& scaled = scaled_[scaled_of_[poll.group]];
    scaled.settings->kind == ScalerKind::Keda ? activate(port, scaled) : scale_directly(port, scaled);
    port.at(port.now() + scaled.settings->poll, poll);
  }

  void handle(auto port, Sync sync) {
    Scaled& scaled = scaled_[scaled_of_[sync.group]];
    if (const std::int64_t replicas = replicas_.wanted(sync.group); replicas > 0) {
      const std::int64_t next = scaled.hpa.step(port.now(), replicas, recommended(port, scaled));
      if (next != replicas) replicas_.scale(port, sync.group, next, *scaled.settings);
    }
    port.at(port.now() + scaled.settings->sync, sync);
  }

 private:
  struct Scaled {
    std::uint32_t group;
    const Autoscaler* settings;
    Hpa hpa;
    Time last_active{};
  };

  [[nodiscard]] static double messages(auto port, const Scaled& scaled) {
    const QueueDepth depth = port.depth_for(scaled.group);
    return depth.ready + (scaled.settings->metric == ScaleMetric::ReadyAndUnacked ? depth.unacked : 0);
  }

  [[nodiscard]] static bool is_active(auto port, const Scaled& scaled) {
    return messages(port, scaled) > scaled.settings->activation;
  }

  [[nodiscard]] std::int64_t recommended(auto port, const Scaled& scaled) const {
    return scaled.hpa.recommend(messages(port, scaled), replicas_.present(scaled.group));
  }

  void activate(auto port, Scaled& scaled) {
    const Autoscaler& settings = *scaled.settings;
    const bool is_at_zero = replicas_.wanted(scaled.group) == 0;
    if (is_active(port, scaled)) {
      scaled.last_active = port.now();
      if (is_at_zero) replicas_.scale(port, scaled.group, 1, settings);
    } else if (!is_at_zero && settings.min == 0 && port.now() > scaled.last_active + settings.cooldown) {
      replicas_.scale(port, scaled.group, 0, settings);
    }
  }

  [[nodiscard]] static std::size_t wanted_directly(auto port, const Scaled& scaled) {
    const Autoscaler& settings = *scaled.settings;
    return static_cast<std::size_t>(std::clamp(std::ceil(messages(port, scaled) / settings.target),
                                               static_cast<double>(settings.min),
                                               static_cast<double>(settings.max)));
  }

  void scale_directly(auto port, const Scaled& scaled) {
    const Autoscaler& settings = *scaled.settings;
    const std::vector<WorkerId>& members = replicas_.members(scaled.group);
    const std::size_t wanted = wanted_directly(port, scaled);
    for (std::size_t place = 0; place < members.size(); ++place) {
      const WorkerId worker = members[place];
      if (place < wanted) {
        last_wanted_[worker] = port.now();
        if (supervisor_.is_retired(worker)) supervisor_.recall(port, worker, settings.startup);
      } else if (!supervisor_.is_retired(worker) && port.now() >= last_wanted_[worker] + settings.cooldown) {
        supervisor_.retire(port, worker, settings.grace, Reason::Autoscaler);
        port.on_retired(worker);
      }
    }
  }

  const Scenario& scenario_;
  Supervisor& supervisor_;
  Replicas& replicas_;
  std::vector<Scaled> scaled_;
  std::vector<std::size_t> scaled_of_;  // By group.
  std::vector<Time> last_wanted_;       // By worker.
};

}  // namespace acksim::operations

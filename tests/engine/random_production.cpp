#include "tests/engine/random_production.hpp"

#include <algorithm>

#include "models/settings/spare_workers.hpp"

namespace acksim::testing {
namespace {

class Producer {
 public:
  Producer(Scenario& scenario, Dice& dice) : scenario_(scenario), dice_(dice) {}

  void produce() {
    if (dice_.sometimes(0.25)) kubernetes(dice_.index_below(scenario_.groups.size()));
    if (dice_.sometimes()) dependencies();
    add_spare_workers(scenario_);
  }

 private:
  bool sometimes() { return dice_.sometimes(0.5); }
  Time time() { return dice_.time(); }

  ScaleRules rules() {
    ScaleRules rules{time(), dice_.pick({SelectPolicy::Max, SelectPolicy::Min, SelectPolicy::Disabled})};
    if (sometimes()) rules.policies = {{.pods = 1, .period = 2s}, {.percent = 50, .period = 1s}};
    return rules;
  }

  void kubernetes(std::uint32_t index) {
    WorkerGroup& group = scenario_.groups[index];
    group.restart_backoff = group.restart_after != kNever && sometimes();
    if (!group.autoscale && sometimes())
      group.autoscale = Autoscaler{dice_.pick({0, 1}),
                                   group.most_workers(),
                                   ScaleMetric::ReadyAndUnacked,
                                   2,
                                   1s,
                                   time(),
                                   time(),
                                   time()};
    if (group.autoscale) {
      Autoscaler& scaler = *group.autoscale;
      scaler.kind = ScalerKind::Keda;
      scaler.sync = dice_.pick<Time>({500ms, 15s});
      scaler.activation = dice_.pick({0, 0, 2});
      if (sometimes()) scaler.scale_up = rules();
      if (sometimes()) scaler.scale_down = rules();
    }
    if (sometimes()) {
      Deploy deploy{index, time(), dice_.pick<Time>({kNever, kNever, 20s}), time(), time()};
      if (sometimes()) deploy.max_surge = {dice_.pick({0, 2}), false};
      if (sometimes()) deploy.max_unavailable = {dice_.pick({50, 100}), true};
      if (sometimes()) deploy.available_after = time();
      scenario_.deploys.push_back(deploy);
    }
    if (sometimes()) {
      Fault fault{.at = time(), .signal = Signal::Kill, .group = index};
      if (sometimes()) fault.share = dice_.pick({0.5, 1.0});
      if (sometimes()) {
        fault.notice = fault.grace = time();
        fault.startup = time();
      }
      scenario_.faults.push_back(fault);
    }
  }

  void dependencies() {
    using workload::ResourceKind, workload::ResourceSettings, workload::ResourceUse, workload::WhenDown,
        workload::WhenFull;
    const auto first = static_cast<ResourceId>(scenario_.resources.size());
    for (ResourceSettings resource :
         {ResourceSettings{"pool", ResourceKind::Pool, dice_.pick({1.0, 3.0, 20.0})},
          ResourceSettings{"rate", ResourceKind::Rate, dice_.pick({1.0, 3.0}), 2.0}}) {
      resource.when_full = dice_.pick({WhenFull::Wait, WhenFull::Wait, WhenFull::Fail});
      if (sometimes()) resource.timeout = time() + 100ms;
      const Time from = time();
      const Time to = from + 500ms + time();
      if (sometimes()) resource.outages.push_back({from, to, 4.0});
      if (sometimes())
        resource.outages.push_back({to, to + 2s, {}, dice_.pick({WhenDown::Fail, WhenDown::Hang})});
      scenario_.resources.push_back(resource);
    }
    const auto is_cpu = [&](const ResourceUse& use) {
      return scenario_.resources[use.resource].kind == ResourceKind::Cpu;
    };
    for (Task& task : scenario_.tasks) {
      for (const ResourceId id : {first, first + 1}) {
        const bool fits = scenario_.resources[id].outages.empty() || std::ranges::none_of(task.uses, is_cpu);
        if (fits && sometimes()) task.uses.push_back({id, dice_.pick({0.4, 1.0})});
      }
      std::ranges::stable_sort(task.uses, std::greater{}, &ResourceUse::share);
    }
  }

  Scenario& scenario_;
  Dice& dice_;
};

}  // namespace

void draw_production(Scenario& scenario, Dice& dice) { Producer{scenario, dice}.produce(); }

}  // namespace acksim::testing

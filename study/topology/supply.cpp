#include "study/topology/supply.hpp"

#include <algorithm>
#include <cmath>

namespace acksim::topology {
namespace {

/// Adds at most `most` messages of a stage that begins at `begin`, and returns when the last one comes.
double add_stage(Supply& supply, const workload::ArrivalStage& stage, double begin, double end, double most) {
  using enum workload::ArrivalKind;
  if (stage.kind == At) {
    double last = begin;
    for (const Time time : stage.times) {
      if (--most < 0 || begin + seconds(time) > end) break;
      last = begin + seconds(time);
      supply.steps.push_back({.time = last, .lump = 1});
      ++supply.messages;
    }
    if (stage.schedule && last > 0) supply.peak_rate = supply.messages / last;
    return last;
  }
  if (stage.kind == Burst || stage.gap == 0) {
    supply.steps.push_back({.time = begin, .lump = most});
    supply.messages += most;
    return begin;
  }
  if (std::isinf(stage.gap)) return end;
  const double rate = 1e9 / stage.gap;
  const double messages = std::min(most, (end - begin) * rate);
  supply.steps.push_back({.time = begin, .rate_change = rate});
  supply.steps.push_back({.time = begin + messages / rate, .rate_change = -rate});
  supply.messages += messages;
  supply.peak_rate = std::max(supply.peak_rate, rate);
  supply.poisson = supply.poisson || stage.kind == Poisson;
  return begin + messages / rate;
}

}  // namespace

Supply supply_of(const workload::Schedule& task, Time until) {
  const double horizon = seconds(std::min(until, kLongestTime));
  Supply supply;
  double begin = 0;
  for (const workload::ArrivalStage& stage : task.arrivals) {
    const double most =
        std::min(static_cast<double>(stage.count), static_cast<double>(task.count) - supply.messages);
    if (most <= 0 || begin > horizon) continue;
    const double end = begin + seconds(stage.length);
    const double last = add_stage(supply, stage, begin, std::min(end, horizon), most);
    begin = stage.length == kNever ? last : end;
  }
  return supply;
}

double peak_backlog(std::span<const Demand> demands, double capacity, double start) {
  std::vector<Inflow> steps{{.time = start, .rate_change = -capacity}};
  for (const auto& [supply, work] : demands) {
    for (const Inflow& step : supply->steps)
      steps.push_back({step.time, step.lump * work, step.rate_change * work});
  }
  std::ranges::stable_sort(steps, {}, &Inflow::time);

  double peak = 0;
  double backlog = 0;
  double growth = 0;
  double now = steps.front().time;
  for (const Inflow& step : steps) {
    backlog = std::max(0.0, backlog + growth * (step.time - now)) + step.lump;
    peak = std::max(peak, backlog);
    growth += step.rate_change;
    now = step.time;
  }
  return peak;
}

}  // namespace acksim::topology

#include "study/check/hazards.hpp"

#include "study/topology/routes.hpp"

namespace acksim::check {
namespace {

/// Every flaw can keep a task from ending. A timeout also hands a message out again, which can repeat its
/// effect or use up a limit on its deliveries.
bool threatens(topology::HazardKind kind, Property property) {
  using enum topology::HazardKind;
  return property == Property::Ends || (kind != UnconsumedQueue && kind != RefusedConsumer &&
                                        kind != UnboundedCycle && kind != BatchAckOverPrefetch);
}

}  // namespace

std::vector<topology::Hazard> hazards_of(const Scenario& scenario, const CheckOptions& options) {
  const Description description{scenario};
  const topology::Routes routes = topology::trace_routes(description);
  const auto has_watched_task = [&](QueueId queue) {
    return std::ranges::any_of(routes.visitors[queue],
                               [&](TaskId task) { return options.watches(scenario.tasks[task]); });
  };
  // A flaw names one task at most, but the tasks that share its worker or queue suffer too.
  const auto is_near_watched_task = [&](const topology::Hazard& hazard) {
    if (hazard.group != kNone)
      return std::ranges::any_of(scenario.groups[hazard.group].queues, has_watched_task);
    if (hazard.queue != kNone) return has_watched_task(hazard.queue);
    return hazard.task == kNone || options.watches(scenario.tasks[hazard.task]);
  };
  std::vector<topology::Hazard> hazards = topology::find_hazards(description);
  std::erase_if(hazards, [&](const topology::Hazard& hazard) {
    const auto is_threatened = [&](Property property) {
      return options.checks(property) && threatens(hazard.kind, property);
    };
    return std::ranges::none_of(kProperties, is_threatened) ||
           (!options.tasks.empty() && !is_near_watched_task(hazard));
  });
  return hazards;
}

}  // namespace acksim::check

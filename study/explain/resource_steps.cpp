#include "study/explain/resource_steps.hpp"

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/workload/outages.hpp"
#include "study/text/words.hpp"

namespace acksim::explain {
namespace {

/// Reads on from "It waits" or "It raises an exception".
std::pair<std::string, std::string> obstacle_of(Reason reason, const workload::ResourceSettings& resource) {
  const std::string capacity = fmt::format("capacity = {}", resource.capacity);
  switch (reason) {
    case Reason::ResourceDown: return {resource.name + " is down", "outages"};
    case Reason::PoolFull:
      return {fmt::format("other processes, busy or idle, hold every connection of {}", resource.name),
              capacity};
    case Reason::RateSpent:
      return {fmt::format("the calls of all workers have used up the rate of {}", resource.name),
              "rate = " + spell_rate(resource.rate.value_or(0))};
    default: return {fmt::format("others hold lock {}", resource.name), capacity};
  }
}

}  // namespace

std::pair<std::string, std::string> tell_of_resource(const Fact& fact, const Scenario& scenario) {
  const workload::ResourceSettings& resource = scenario.resources[fact.resource];
  const auto [obstacle, setting] = obstacle_of(fact.reason, resource);
  if (fact.kind == FactKind::Unblocked) {
    if (resource.kind == workload::ResourceKind::Lock) return {"It gets the lock.", ""};
    return {fmt::format("It gets through to {}.", resource.name), ""};
  }
  if (fact.kind == FactKind::Blocked) {
    if (fact.reason == Reason::ResourceBusy)
      return {fmt::format("It waits for lock {}.", resource.name), setting};
    return {fmt::format("It waits in its slot: {}.", obstacle), setting};
  }
  const workload::Outage* const outage = outage_at(resource, fact.time);
  if (fact.kind == FactKind::TurnedAway) {
    const bool is_refused = fact.first || (outage != nullptr && outage->down == workload::WhenDown::Fail);
    if (is_refused) return {fmt::format("It raises an exception: {}.", obstacle), setting};
    return {fmt::format("It gives up waiting, and raises an exception: {}.", obstacle),
            "timeout = " + spell_time(resource.timeout)};
  }
  const std::string end = fact.until == kNever ? "for good" : "until " + text::instant(fact.until);
  if (outage == nullptr || !outage->slowdown)
    return {fmt::format("Its work stands still: {} is down {}.", resource.name, end), "outages"};
  return {fmt::format("Its work goes slowly: {} is slow {}.", resource.name, end),
          fmt::format("slowdown = {}", *outage->slowdown)};
}

}  // namespace acksim::explain

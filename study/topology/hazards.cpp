#include "study/topology/hazards.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/contract/phrases.hpp"
#include "models/formats/quantity.hpp"
#include "study/topology/finders.hpp"
#include "study/topology/handling.hpp"

namespace acksim::topology {
namespace {

/// A queue that only receives dead letters is meant to keep them. One that tasks are published to is not.
void find_unconsumed_queues(const Description& description, const Routes& routes,
                            std::vector<Hazard>& found) {
  const Scenario& scenario = description.scenario;
  const auto consumed = [&](QueueId queue) { return routes.is_consumed(queue); };
  for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
    if (consumed(queue) || routes.visitors[queue].empty()) continue;
    const QueueSettings& settings = scenario.queues[queue];
    const QueueId target = settings.dead_letter_queue;
    const auto times_out = [&](TaskId task) {
      return description.queues[queue].message_ttl != kNever || scenario.tasks[task].expires.has_value();
    };
    const auto is_stranded = [&](TaskId task) {
      if (!std::ranges::binary_search(routes.published[task], queue)) return false;
      return target == kNone || !times_out(task) || std::ranges::none_of(routes.reached[task], consumed);
    };

    const auto& visitors = routes.visitors[queue];
    if (const auto task = std::ranges::find_if(visitors, is_stranded); task != visitors.end()) {
      found.push_back(
          {.kind = HazardKind::UnconsumedQueue,
           .problem = fmt::format("nobody consumes queue {}, so what task {} publishes to it never runs",
                                  settings.name, scenario.tasks[*task].name),
           .remedy = "add it to the queues of a worker",
           .queue = queue,
           .task = *task});
    } else if (target != kNone && consumed(target) && std::ranges::none_of(visitors, times_out)) {
      found.push_back(
          {.kind = HazardKind::UnconsumedQueue,
           .problem = fmt::format("nobody consumes queue {} and nothing in it expires, so its dead "
                                  "letters do not go on to queue {}",
                                  settings.name, scenario.queues[target].name),
           .remedy = fmt::format("give it an {}", scenario.broker.kind->phrases().message_ttl),
           .queue = queue});
    }
  }
}

void find_refused_consumers(const Description& description, const Routes& routes,
                            std::vector<Hazard>& found) {
  const Scenario& scenario = description.scenario;
  for (std::uint32_t index = 0; index < scenario.groups.size(); ++index) {
    const WorkerGroup& group = scenario.groups[index];
    std::string remedy = transient_queue_remedy(description, index);
    if (remedy.empty() || group.most_workers() == 0) continue;
    found.push_back({.kind = HazardKind::RefusedConsumer,
                     .problem = fmt::format("the broker refuses workers.{}, which declares a queue that is "
                                            "neither durable nor exclusive",
                                            group.name),
                     .remedy = std::move(remedy),
                     .queue = group.queues.front(),
                     .group = index});
  }
  for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
    for (const std::uint32_t index : routes.consumers[queue]) {
      const WorkerGroup& group = scenario.groups[index];
      if (!description.refuses_window(index, queue)) continue;
      found.push_back(
          {.kind = HazardKind::RefusedConsumer,
           .problem = fmt::format("{} {} refuses workers.{}, which asks for global qos",
                                  description.queues[queue].noun, scenario.queues[queue].name, group.name),
           .remedy = fmt::format("{} {}", group.kind->phrases().stop_sharing_window,
                                 scenario.broker.kind->phrases().queue_for_shared_window),
           .queue = queue,
           .group = index});
    }
  }
}

void find_oversized_batches(const Description& description, const Routes& routes,
                            std::vector<Hazard>& found) {
  const Scenario& scenario = description.scenario;
  for (std::uint32_t index = 0; index < scenario.groups.size(); ++index) {
    const WorkerGroup& group = scenario.groups[index];
    const WorkerRules& rules = description.groups[index];
    if (rules.ack_batch == 1) continue;
    const std::int64_t window = fillable_window(description, routes, index);
    if (window == 0 || rules.ack_batch <= window) continue;
    const std::string outcome = rules.ack_flush_after == kNever
                                    ? "it never acks, and stops when its window is full"
                                    : fmt::format("only its timer acks, and it runs at most {} every {}",
                                                  window, spell_time(rules.ack_flush_after));
    found.push_back(
        {.kind = HazardKind::BatchAckOverPrefetch,
         .problem = fmt::format("workers.{} acks in batches of {} but its prefetch allows {} unacked, so {}",
                                group.name, rules.ack_batch, window, outcome),
         .remedy = fmt::format("lower ack_batch to {} or raise prefetch to {}", window, rules.ack_batch),
         .group = index});
  }
}

}  // namespace

std::string_view name_of(HazardKind kind) {
  switch (kind) {
    case HazardKind::UnconsumedQueue: return "unconsumed_queue";
    case HazardKind::RefusedConsumer: return "refused_consumer";
    case HazardKind::UnboundedCycle: return "unbounded_cycle";
    case HazardKind::BatchAckOverPrefetch: return "batch_ack_over_prefetch";
    case HazardKind::ConsumerTimeout: return "consumer_timeout";
    case HazardKind::Heartbeat: return "heartbeat";
    case HazardKind::VisibilityTimeout: return "visibility_timeout";
  }
  return {};
}

std::vector<Hazard> find_hazards(const Description& description) {
  const Routes routes = trace_routes(description);
  std::vector<Hazard> found;
  find_unconsumed_queues(description, routes, found);
  find_refused_consumers(description, routes, found);
  find_unbounded_cycles(description, routes, found);
  find_oversized_batches(description, routes, found);
  find_outlasted_timeouts(description, routes, found);
  return found;
}

std::string describe(const Hazard& hazard) { return fmt::format("{}; {}", hazard.problem, hazard.remedy); }

}  // namespace acksim::topology

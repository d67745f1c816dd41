#include "study/topology/hazards.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/contract/kinds.hpp"
#include "models/formats/quantity.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "study/topology/finders.hpp"
#include "study/topology/handling.hpp"

namespace acksim::topology {
namespace {

/// A queue that only receives dead letters is meant to keep them. One that tasks are published to is not.
void find_unconsumed_queues(const Scenario& scenario, const Routes& routes, std::vector<Hazard>& found) {
  const auto consumed = [&](QueueId queue) { return routes.is_consumed(queue); };
  for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
    if (consumed(queue) || routes.visitors[queue].empty()) continue;
    const QueueSettings& settings = scenario.queues[queue];
    const QueueId target = settings.dead_letter_queue;
    const auto times_out = [&](TaskId task) {
      return settings.models.get<rabbitmq::QueueOptions>().arguments.message_ttl != kNever ||
             scenario.tasks[task].expires.has_value();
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
           .remedy = "give it an x-message-ttl",
           .queue = queue});
    }
  }
}

void find_refused_consumers(const Scenario& scenario, const Routes& routes, std::vector<Hazard>& found) {
  for (std::uint32_t index = 0; index < scenario.groups.size(); ++index) {
    const WorkerGroup& group = scenario.groups[index];
    std::string remedy = transient_queue_remedy(scenario, group);
    if (remedy.empty() || most_workers(group) == 0) continue;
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
      if (!is_refused(scenario, group, queue)) continue;
      found.push_back({.kind = HazardKind::RefusedConsumer,
                       .problem = fmt::format("quorum queue {} refuses workers.{}, which asks for global qos",
                                              scenario.queues[queue].name, group.name),
                       .remedy = group.kind->key() == "celery"
                                     ? "use Celery 5.5 or later, or a classic queue"
                                     : "turn global_qos off, or use a classic queue",
                       .queue = queue,
                       .group = index});
    }
  }
}

void find_oversized_batches(const Scenario& scenario, const Routes& routes, std::vector<Hazard>& found) {
  for (std::uint32_t index = 0; index < scenario.groups.size(); ++index) {
    const WorkerGroup& group = scenario.groups[index];
    const amqp::Settings& settings = group.models.get<amqp::Settings>();
    if (settings.ack_batch == 1) continue;
    const std::int64_t window = fillable_window(scenario, routes, index);
    if (window == 0 || settings.ack_batch <= window) continue;
    const std::string outcome = settings.ack_flush_after == kNever
                                    ? "it never acks, and stops when its window is full"
                                    : fmt::format("only its timer acks, and it runs at most {} every {}",
                                                  window, spell_time(settings.ack_flush_after));
    found.push_back(
        {.kind = HazardKind::BatchAckOverPrefetch,
         .problem = fmt::format("workers.{} acks in batches of {} but its prefetch allows {} unacked, so {}",
                                group.name, settings.ack_batch, window, outcome),
         .remedy = fmt::format("lower ack_batch to {} or raise prefetch to {}", window, settings.ack_batch),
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

std::vector<Hazard> find_hazards(const Scenario& scenario) {
  const Routes routes = trace_routes(scenario);
  std::vector<Hazard> found;
  find_unconsumed_queues(scenario, routes, found);
  find_refused_consumers(scenario, routes, found);
  find_unbounded_cycles(scenario, routes, found);
  find_oversized_batches(scenario, routes, found);
  find_outlasted_timeouts(scenario, routes, found);
  return found;
}

std::string describe(const Hazard& hazard) { return fmt::format("{}; {}", hazard.problem, hazard.remedy); }

}  // namespace acksim::topology

#include <algorithm>

#include "models/frameworks/celery/kind.hpp"
#include "models/frameworks/celery/memory/rules.hpp"
#include "models/frameworks/celery/pools/rules.hpp"

namespace acksim::celery {
namespace {

/// How long Celery listens for its peers before it consumes.
constexpr Time kMingle = 1s;

/// How often a child that has run its share of tasks is replaced only at the pool's tick.
constexpr double kRecyclingStalls = 27.0 / 53;
constexpr double kGrownChildStalls = 12.0 / 14;  // One that has passed its limit of memory.

QueueId first_to_refuse_shared_window(const Description& description) {
  const auto found = std::ranges::find_if(description.queues, &QueueRules::refuses_shared_window);
  return found == description.queues.end() ? kNone : static_cast<QueueId>(found - description.queues.begin());
}

/// Celery gives up its shared window when it finds a queue that refuses one, if it knows to look. It looks at
/// all queues of the application, also those that this worker leaves alone.
bool asks_to_share_window(const Description& description, const Release& release) {
  return !release.knows_quorum_queues || first_to_refuse_shared_window(description) == kNone;
}

std::string transient_queue_remedy(const Settings& settings, const Launch& launch) {
  std::string keys = has_transient_control_queue(settings, launch) ? "control_queue_exclusive" : "";
  if (has_transient_event_queue(settings, launch))
    keys += keys.empty() ? "event_queue_exclusive" : " and event_queue_exclusive";
  return (launch.version < Version{5, 6} ? "use Celery 5.6 or later and set " : "set ") + keys;
}

}  // namespace

const PoolTraits& Kind::pool_of(const WorkerGroup& group) const {
  return pools_[static_cast<std::size_t>(group.models.get<Launch>().pool)];
}

WorkerRules Kind::describe(const Description& description, const WorkerGroup& group) const {
  const auto& settings = group.models.get<Settings>();
  const auto& launch = group.models.get<Launch>();
  const Release release = release_for(launch.version);
  const BrokerRules& broker = description.broker;
  const bool shares_window = broker.has_shared_windows && asks_to_share_window(description, release);
  WorkerRules rules{.window = group.concurrency * settings.worker_prefetch_multiplier,
                    .prefetch = settings.worker_prefetch_multiplier,
                    .is_prefetch_per_slot = true,
                    .window_depends_on = first_to_refuse_shared_window(description),
                    .shares_window = shares_window,
                    .widens_for_countdowns = shares_window && settings.worker_prefetch_multiplier > 0,
                    .widest_window = settings.worker_eta_task_limit,
                    .fetches_only_for_free_slot = broker.pops_singly() && settings.worker_disable_prefetch,
                    .can_discard = !broker.keeps_rejected,
                    .heartbeat = std::min(settings.broker_heartbeat, broker.longest_heartbeat),
                    .listens_for_peers = launch.without_mingle || !broker.has_broadcasts ? 0s : kMingle,
                    .hears_peers = !launch.without_gossip && broker.has_broadcasts,
                    .has_own_loop = true,
                    .publishes = true,
                    .tracks_states = true,
                    .has_transient_queue = has_transient_control_queue(settings, launch) ||
                                           has_transient_event_queue(settings, launch),
                    .has_biasing_race = settings.worker_max_tasks_per_child != kUnlimited,
                    .recycling = {.after_tasks = settings.worker_max_tasks_per_child,
                                  .stall_chance = kRecyclingStalls,
                                  .stall_chance_if_grown = kGrownChildStalls,
                                  .tick = kPoolTick},
                    .cost_profile = release.costs};
  if (rules.has_transient_queue && !broker.permits_transient_queues)
    rules.transient_queue_remedy = transient_queue_remedy(settings, launch);
  rules.runs_scheduler = launch.beat;
  rules.workflows = workflow_rules(settings);
  rules.publish_patience = publish_patience(release);
  rules.tasks.reserve(description.scenario.tasks.size());
  for (const Task& task : description.scenario.tasks)
    rules.tasks.push_back(task_rules(task.models.get<TaskOptions>(), settings, release));
  if (!broker.marks_redeliveries) {
    for (TaskRules& task : rules.tasks) task.results.deduplicates_for = 0s;
  }
  describe_pool(pool_of(group), broker, group, rules);
  describe_memory(description.scenario, group, rules);
  return rules;
}

void Kind::describe_publishing(const Description& description, QueueRules& queue) const {
  const WorkerGroup& group = description.scenario.groups[queue.publisher];
  const Release release = release_for(group.models.get<Launch>().version);
  queue.cost_profile = release.costs;
  // What makes it give up the shared window also turns on delays in the broker, for every topic exchange.
  queue.holds_delays = queue.can_route_delays && !asks_to_share_window(description, release);
}

void Kind::let_messages_wait(Scenario& scenario) const {
  for (Task& task : scenario.tasks) {
    auto& options = task.models.edit<TaskOptions>();
    options.default_retry_delay = 0s;
    options.retry_backoff = 0;
  }
  for (WorkerGroup& group : scenario.groups) group.models.edit<WorkerMemory>().limit = kUnlimited;
}

void Kind::set_prefetch(WorkerGroup& group, std::int64_t prefetch) const {
  group.models.edit<Settings>().worker_prefetch_multiplier = prefetch;
}

std::vector<App> Kind::apps(const Description& description) const {
  std::vector<App> apps(description.groups.size());
  for (std::size_t index = 0; index < apps.size(); ++index) {
    const WorkerGroup& group = description.scenario.groups[index];
    if (group.kind != this) continue;
    const auto& launch = group.models.get<Launch>();
    const Release release = release_for(launch.version);
    apps[index] = {.rules = &description.groups[index],
                   .settings = &group.models.get<Settings>(),
                   .launch = &launch,
                   .pool = &pool_of(group),
                   .release = release,
                   .has_remote_control = description.broker.has_broadcasts &&
                                         group.models.get<Settings>().worker_enable_remote_control,
                   .asks_to_share_window = asks_to_share_window(description, release)};
  }
  return apps;
}

}  // namespace acksim::celery

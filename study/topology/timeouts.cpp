#include <algorithm>
#include <optional>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/brokers/rabbitmq/release.hpp"
#include "models/brokers/rabbitmq/settings.hpp"
#include "models/brokers/redis/settings.hpp"
#include "models/contract/kinds.hpp"
#include "models/formats/quantity.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "study/topology/finders.hpp"
#include "study/topology/handling.hpp"
#include "study/topology/holder.hpp"

namespace acksim::topology {
namespace {

/// The broker closes a connection two heartbeats after the last look that found bytes, and those may have
/// been sent half a heartbeat before the silence began.
constexpr double kSilentHeartbeats = 1.5;

/// To two or three digits: these times are estimates.
std::string roughly(double count) {
  const Time time = from_seconds(count);
  for (const Time unit : {Time{1h}, Time{1min}, Time{1s}, Time{100ms}, Time{1ms}}) {
    if (time >= 10 * unit) return spell_time((time + unit / 2) / unit * unit);
  }
  return spell_time(time);
}

/// How long the broker waits for an ack.
struct Patience {
  HazardKind kind;
  std::string_view setting;
  Time limit = kNever;
  std::string_view consequence;
};

Patience patience_of(const Scenario& scenario, QueueId queue) {
  if (scenario.broker.kind->key() == "redis") {
    Patience patience{HazardKind::VisibilityTimeout, "visibility_timeout", kNever, "it can run twice"};
    for (const WorkerGroup& group : scenario.groups) {  // Each worker sweeps for all.
      if (most_workers(group) > 0)
        patience.limit =
            std::min(patience.limit, group.models.get<redis::TransportOptions>().visibility_timeout);
    }
    return patience;
  }
  const QueueSettings& settings = scenario.queues[queue];
  const rabbitmq::Release release =
      rabbitmq::release_for(scenario.broker.models.get<rabbitmq::Settings>().version);
  Patience patience{HazardKind::ConsumerTimeout, "consumer_timeout",
                    scenario.broker.models.get<rabbitmq::Settings>().consumer_timeout,
                    release.timeout_closes_channel ? "the broker can close the channel and deliver it again"
                                                   : "the broker can take it back and deliver it again"};
  if (release.per_queue_consumer_timeout &&
      settings.models.get<rabbitmq::QueueOptions>().arguments.consumer_timeout) {
    patience.setting = "x-consumer-timeout";
    patience.limit = *settings.models.get<rabbitmq::QueueOptions>().arguments.consumer_timeout;
  }
  if (!release.timeout_closes_channel &&
      settings.models.get<rabbitmq::QueueOptions>().type == rabbitmq::QueueType::Classic)
    patience.limit = kNever;
  return patience;
}

std::string parts_of(const Hold& hold) {
  std::vector<std::string> parts;
  const auto add = [&](double time, std::string_view what) {
    if (time > hold.total() / 100) parts.push_back(fmt::format("{} {}", roughly(time), what));
  };
  add(hold.countdown, "of countdown");
  add(hold.buffer, "in the prefetch buffer");
  add(hold.work, "of work");
  add(hold.batch, "until its batch is acked");
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string remedy_for(const Hold& hold, const Patience& patience, const WorkerGroup& group) {
  const auto suffices = [&](double part) { return hold.total() - part <= seconds(patience.limit); };
  std::string_view other;
  if (hold.buffer > 0 && suffices(hold.buffer)) {
    other = group.kind->key() == "celery" ? "prefetch less (worker_prefetch_multiplier), or "
                                          : "lower prefetch, or ";
  } else if (hold.countdown > 0 && suffices(hold.countdown)) {
    other = "shorten the countdown, or ";
  } else if (hold.batch > 0 && suffices(hold.batch)) {
    other = "lower ack_batch, or ";
  }
  return fmt::format("{}raise {} above {}", other, patience.setting, roughly(hold.total()));
}

/// Of the queue's task that is held longest, if that is too long.
std::optional<Hazard> outlasted_ack(const Scenario& scenario, Holder& holder, QueueId queue,
                                    const std::vector<TaskId>& tasks, const Patience& patience,
                                    const WorkerGroup& group) {
  if (!acks_at_all(group) || patience.limit == kNever) return std::nullopt;
  Hold longest;
  TaskId held = kNone;
  for (const TaskId task : tasks) {
    const Hold hold = holder.hold(task, queue, seconds(patience.limit));
    if (from_seconds(hold.total()) <= patience.limit || hold.total() <= longest.total()) continue;
    longest = hold;
    held = task;
  }
  if (held == kNone) return std::nullopt;
  return Hazard{
      .kind = patience.kind,
      .problem = fmt::format("workers.{} can keep a message of task {} unacked past the {} of {} ({}), so {}",
                             group.name, scenario.tasks[held].name, patience.setting,
                             spell_time(patience.limit), parts_of(longest), patience.consequence),
      .remedy = remedy_for(longest, patience, group),
      .task = held};
}

std::optional<Hazard> outlasted_heartbeat(const Scenario& scenario, Holder& holder, QueueId queue,
                                          const std::vector<TaskId>& tasks, const WorkerGroup& group) {
  const Time heartbeat = group.models.get<amqp::Settings>().heartbeat;
  if (!is_blocking(group) || heartbeat == 0s) return std::nullopt;
  const TaskId task = std::ranges::max(tasks, {}, [&](TaskId each) { return holder.work(each); });
  const double silence = holder.silence(task, queue);
  if (silence <= kSilentHeartbeats * seconds(heartbeat)) return std::nullopt;
  return Hazard{
      .kind = HazardKind::Heartbeat,
      .problem = fmt::format("task {} can block the connection of workers.{} for {}{}, too long for its "
                             "heartbeat of {}, so the broker can close it",
                             scenario.tasks[task].name, group.name, roughly(silence),
                             silence > holder.work(task) ? " with no ack between its jobs" : "",
                             spell_time(heartbeat)),
      .remedy = fmt::format("run the work in a thread (blocking = false), or raise heartbeat above {}",
                            roughly(silence)),
      .task = task};
}

}  // namespace

void find_outlasted_timeouts(const Scenario& scenario, const Routes& routes, std::vector<Hazard>& found) {
  std::vector<Habits> habits;
  habits.reserve(scenario.tasks.size());
  for (const Task& task : scenario.tasks) habits.push_back(habits_of(task, scenario.until));

  std::set<std::string> said;
  for (std::uint32_t index = 0; index < scenario.groups.size(); ++index) {
    const WorkerGroup& group = scenario.groups[index];
    if (most_workers(group) == 0) continue;
    Holder holder{scenario, routes, habits, index};
    for (const QueueId queue : group.queues) {
      const std::vector<TaskId>& tasks = routes.visitors[queue];
      if (tasks.empty()) continue;
      const auto keep = [&](std::optional<Hazard> hazard) {
        if (!hazard || !said.insert(hazard->problem).second) return;
        hazard->queue = queue;
        hazard->group = index;
        found.push_back(std::move(*hazard));
      };
      keep(outlasted_ack(scenario, holder, queue, tasks, patience_of(scenario, queue), group));
      keep(outlasted_heartbeat(scenario, holder, queue, tasks, group));
    }
  }
}

}  // namespace acksim::topology

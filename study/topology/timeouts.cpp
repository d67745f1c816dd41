#include <algorithm>
#include <optional>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/contract/kinds.hpp"
#include "models/contract/phrases.hpp"
#include "models/formats/quantity.hpp"
#include "study/topology/fan_out.hpp"
#include "study/topology/finders.hpp"
#include "study/topology/unacked_time.hpp"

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

std::string parts_of(const UnackedTime& unacked) {
  std::vector<std::string> parts;
  const auto add = [&](double time, std::string_view what) {
    if (time > unacked.total() / 100) parts.push_back(fmt::format("{} {}", roughly(time), what));
  };
  add(unacked.countdown, "of countdown");
  add(unacked.buffer, "in the prefetch buffer");
  add(unacked.work, "of work");
  add(unacked.batch, "until its batch is acked");
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string remedy_for(const UnackedTime& unacked, const AckTimeout& timeout, const WorkerGroup& group) {
  const auto suffices = [&](double part) { return unacked.total() - part <= seconds(timeout.limit); };
  std::string other;
  if (unacked.buffer > 0 && suffices(unacked.buffer)) {
    other = fmt::format("{}, or ", group.kind->phrases().lower_prefetch);
  } else if (unacked.countdown > 0 && suffices(unacked.countdown)) {
    other = "shorten the countdown, or ";
  } else if (unacked.batch > 0 && suffices(unacked.batch)) {
    other = "lower ack_batch, or ";
  }
  return fmt::format("{}raise {} above {}", other, timeout.setting, roughly(unacked.total()));
}

/// The hazard of the queue's task that stays unacked longest, if that passes the ack timeout.
std::optional<Hazard> outlasted_ack(const Description& description, UnackedEstimator& estimator,
                                    QueueId queue, const std::vector<TaskId>& tasks, std::uint32_t index) {
  const Scenario& scenario = description.scenario;
  const WorkerGroup& group = scenario.groups[index];
  const AckTimeout& timeout = description.queues[queue].ack_timeout;
  if (!description.groups[index].acks || timeout.limit == kNever) return std::nullopt;
  UnackedTime longest;
  TaskId held = kNone;
  for (const TaskId task : tasks) {
    const UnackedTime unacked = estimator.unacked_time(task, queue, seconds(timeout.limit));
    if (from_seconds(unacked.total()) <= timeout.limit || unacked.total() <= longest.total()) continue;
    longest = unacked;
    held = task;
  }
  if (held == kNone) return std::nullopt;
  return Hazard{
      .kind = timeout.reason == Reason::VisibilityTimeout ? HazardKind::VisibilityTimeout
                                                          : HazardKind::ConsumerTimeout,
      .problem = fmt::format("workers.{} can keep a message of task {} unacked past the {} of {} ({}), so {}",
                             group.name, scenario.tasks[held].name, timeout.setting,
                             spell_time(timeout.limit), parts_of(longest), timeout.consequence),
      .remedy = remedy_for(longest, timeout, group),
      .task = held};
}

std::optional<Hazard> outlasted_heartbeat(const Description& description, UnackedEstimator& estimator,
                                          QueueId queue, const std::vector<TaskId>& tasks,
                                          std::uint32_t index) {
  const Scenario& scenario = description.scenario;
  const WorkerGroup& group = scenario.groups[index];
  const Time heartbeat = description.groups[index].heartbeat;
  if (!description.groups[index].is_blocking || heartbeat == 0s) return std::nullopt;
  const TaskId task = std::ranges::max(tasks, {}, [&](TaskId each) { return estimator.work(each); });
  const double silence = estimator.silence(task, queue);
  if (silence <= kSilentHeartbeats * seconds(heartbeat)) return std::nullopt;
  return Hazard{
      .kind = HazardKind::Heartbeat,
      .problem = fmt::format("task {} can block the connection of workers.{} for {}{}, too long for its "
                             "heartbeat of {}, so the broker can close it",
                             scenario.tasks[task].name, group.name, roughly(silence),
                             silence > estimator.work(task) ? " with no ack between its jobs" : "",
                             spell_time(heartbeat)),
      .remedy = fmt::format("{}, or raise {} above {}", group.kind->phrases().stop_blocking,
                            group.kind->phrases().heartbeat, roughly(silence)),
      .task = task};
}

}  // namespace

void find_outlasted_timeouts(const Description& description, const Routes& routes,
                             std::vector<Hazard>& found) {
  const Scenario& scenario = description.scenario;
  std::vector<TaskStats> stats;
  stats.reserve(scenario.tasks.size());
  for (Supply& supply : fan_out(scenario).supplies)
    stats.push_back(stats_of(scenario.tasks[stats.size()], std::move(supply)));

  std::set<std::string> said;
  for (std::uint32_t index = 0; index < scenario.groups.size(); ++index) {
    const WorkerGroup& group = scenario.groups[index];
    if (group.most_workers() == 0) continue;
    UnackedEstimator estimator{description, routes, stats, index};
    for (const QueueId queue : group.queues) {
      const std::vector<TaskId>& tasks = routes.visitors[queue];
      if (tasks.empty()) continue;
      const auto keep = [&](std::optional<Hazard> hazard) {
        if (!hazard || !said.insert(hazard->problem).second) return;
        hazard->queue = queue;
        hazard->group = index;
        found.push_back(std::move(*hazard));
      };
      keep(outlasted_ack(description, estimator, queue, tasks, index));
      keep(outlasted_heartbeat(description, estimator, queue, tasks, index));
    }
  }
}

}  // namespace acksim::topology

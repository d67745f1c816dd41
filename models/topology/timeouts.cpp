#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/rabbitmq/release.hpp"
#include "models/scenario/quantity.hpp"
#include "models/topology/finders.hpp"
#include "models/topology/handling.hpp"
#include "models/topology/supply.hpp"
#include "models/world/layout.hpp"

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

/// The parts of the time from a delivery to its ack, in seconds.
struct Hold {
  double countdown = 0;
  double buffer = 0;
  double work = 0;
  double batch = 0;

  [[nodiscard]] double total() const { return countdown + buffer + work + batch; }
};

/// What the scenario says about a task whoever runs it. Long lists are read only here.
struct Habits {
  Supply supply;
  double mean_work = 0;
  double longest_work = 0;
  double countdown = 0;
};

Habits habits_of(const Task& task, Time until) {
  Time longest = task.duration.longest();
  for (const workload::Failure& failure : task.failures)
    longest = std::max(longest, failure.after.value_or(0s));
  return {supply_of(task, until), task.duration.mean(), seconds(longest),
          task.countdown ? seconds(task.countdown->longest()) : 0};
}

double longest_retry_delay(const Task& task, const WorkerGroup& group) {
  constexpr std::int64_t kPastAnyBackoff = 64;
  Time longest{};
  for (const workload::Failure& failure : task.failures) {
    if (failure.probability == 0 || sequel_of(failure.kind, task, group) != Sequel::Retry) continue;
    const std::int64_t distinct = std::max<std::int64_t>(kPastAnyBackoff, std::ssize(failure.countdown));
    const std::int64_t most =
        std::min({task.options.max_retries, failure.times, failure.while_retries_below, distinct});
    for (std::int64_t retries = 0; retries < most; ++retries) {
      longest = std::max(longest, retry_delay_of(failure, task, retries));
    }
  }
  return seconds(longest);
}

/// How long a worker of one group can keep the messages of one queue.
class Holder {
 public:
  Holder(const Scenario& scenario, const Routes& routes, const std::vector<Habits>& habits, QueueId queue,
         const WorkerGroup& group)
      : scenario_(scenario), routes_(routes), habits_(habits), queue_(queue), group_(group) {
    for (const QueueId consumed : group.queues) {
      tasks_.insert(tasks_.end(), routes.visitors[consumed].begin(), routes.visitors[consumed].end());
    }
    std::ranges::sort(tasks_);
    tasks_.erase(std::unique(tasks_.begin(), tasks_.end()), tasks_.end());
    for (const TaskId task : tasks_) messages_ += habits[task].supply.messages;
    for (const TaskId task : tasks_) {
      if (messages_ > 0) round_ += pace(task) * habits[task].supply.messages / messages_;
      if (habits[task].supply.messages < slots()) continue;
      blocker_ = std::max(blocker_, slots() == 1 ? std::max(work(task), pace(task)) : pace(task));
    }
  }

  /// The longest that one execution takes.
  [[nodiscard]] double work(TaskId task) const { return limited(task, habits_[task].longest_work); }

  /// Exact about the buffer only where the total would otherwise pass `allowed`, since that costs more.
  [[nodiscard]] Hold hold(TaskId task, double allowed) const {
    const Task& settings = scenario_.tasks[task];
    Hold hold{.work = acks_late(settings, group_) ? work(task) : 0, .batch = batch_wait()};
    if (!delays_in_broker(scenario_, queue_)) {
      hold.countdown = std::max(habits_[task].countdown, longest_retry_delay(settings, group_));
    }
    const double rounds = rounds_ahead(task);
    if (rounds == 0) return hold;
    // One job of the chain is taken at its longest: the one ahead, or the message's own if that adds more.
    const double ahead = hold.work - pace(task) >= blocker_ - round_ ? round_ : std::max(blocker_, round_);
    hold.buffer = ahead + (rounds - 1) * round_;
    if (hold.total() > allowed)
      hold.buffer = std::min(hold.buffer, std::max(can_collide() ? ahead : 0, backlog_wait()));
    return hold;
  }

  /// The longest that a blocking consumer sends nothing: it serves its socket only to ack or when it idles.
  [[nodiscard]] double silence(TaskId task) const {
    const double between_acks = acks_at_all(group_) ? static_cast<double>(group_.consumer.ack_batch)
                                                    : std::numeric_limits<double>::infinity();
    if (between_acks == 1 || round_ == 0) return work(task);
    const auto window = static_cast<double>(window_on(scenario_, group_, queue_));
    return work(task) + std::min((std::min(between_acks, window) - 1) * round_, backlog_wait());
  }

 private:
  [[nodiscard]] double slots() const { return static_cast<double>(group_.concurrency); }

  [[nodiscard]] double limited(TaskId task, double work) const {
    return std::min(work * group_.slowdown, seconds(time_limit_of(scenario_.tasks[task], group_)));
  }

  /// The mean time between two starts of the task in one slot.
  [[nodiscard]] double pace(TaskId task) const {
    return std::max(limited(task, habits_[task].mean_work),
                    slots() / rate_limit_of(scenario_.tasks[task], group_));
  }

  [[nodiscard]] double batch_wait() const {
    const double others =
        std::min(static_cast<double>(group_.consumer.ack_batch), std::max(messages_, 1.0)) - 1;
    return std::min(others * round_ / slots(), seconds(group_.consumer.ack_flush_after));
  }

  /// How many times every slot must finish a job before the last message in a full buffer starts.
  [[nodiscard]] double rounds_ahead(TaskId task) const {
    auto window = static_cast<double>(window_on(scenario_, group_, queue_));
    if (habits_[task].countdown > 0 && shares_window(scenario_, group_)) {
      window = static_cast<double>(group_.celery.worker_eta_task_limit);  // Each countdown widens the window.
    } else if (scenario_.broker.kind == BrokerKind::Redis && group_.celery.worker_disable_prefetch) {
      return 0;
    }
    const double held = acks_late(scenario_.tasks[task], group_) ? window : window + slots();
    return std::floor(std::max(0.0, std::min(held, messages_) - 1) / slots());
  }

  /// The workers among which the queue's messages are dealt. Whoever comes first to a backlog takes it all.
  [[nodiscard]] double dealt_among() const {
    if (scenario_.queues[queue_].arguments.single_active_consumer || group_.start > 0s) return 1;
    double workers = 0;
    for (const std::uint32_t index : routes_.consumers[queue_]) {
      const WorkerGroup& peer = scenario_.groups[index];
      const bool ranks = peer.consumer.consumer_priority >= group_.consumer.consumer_priority;
      if (ranks && peer.start <= 0s) workers += static_cast<double>(fewest_workers(peer));
    }
    return workers;
  }

  /// The wait behind this worker's share of the largest backlog, when each job takes `work_of` its task.
  [[nodiscard]] double wait_behind_backlog(auto work_of, double own_work) const {
    const double workers = dealt_among();
    std::vector<Demand> demands;
    demands.reserve(tasks_.size());
    for (const TaskId task : tasks_) {
      const auto& queues = routes_.published[task];
      const auto here = std::ranges::count_if(
          queues, [&](QueueId queue) { return std::ranges::count(group_.queues, queue) > 0; });
      const double share = here == 0 ? 1 : static_cast<double>(here) / static_cast<double>(queues.size());
      demands.push_back({&habits_[task].supply, work_of(task) * share});
    }
    const double start = seconds(group_.start.value_or(0s));
    return std::max(0.0, peak_backlog(demands, workers * slots(), start) / (workers * slots()) - own_work);
  }

  [[nodiscard]] double backlog_wait() const {
    if (!backlog_wait_) backlog_wait_ = wait_behind_backlog([&](TaskId task) { return pace(task); }, round_);
    return *backlog_wait_;
  }

  /// Whether a message can come while every slot is taken.
  [[nodiscard]] bool can_collide() const {
    if (can_collide_) return *can_collide_;
    const auto by_chance = [&](TaskId task) { return habits_[task].supply.poisson; };
    const auto longest = [&](TaskId) { return blocker_; };
    can_collide_ = std::ranges::any_of(tasks_, by_chance) || wait_behind_backlog(longest, blocker_) > 1e-9;
    return *can_collide_;
  }

  const Scenario& scenario_;
  const Routes& routes_;
  const std::vector<Habits>& habits_;
  QueueId queue_;
  const WorkerGroup& group_;
  std::vector<TaskId> tasks_;  // All that the group runs.
  double messages_ = 0;
  double round_ = 0;    // The mean time in which every slot finishes a job.
  double blocker_ = 0;  // The longest time for which every slot can be taken.
  mutable std::optional<double> backlog_wait_;
  mutable std::optional<bool> can_collide_;
};

/// How long the broker waits for an ack.
struct Patience {
  HazardKind kind;
  std::string_view setting;
  Time limit = kNever;
  std::string_view consequence;
};

Patience patience_of(const Scenario& scenario, QueueId queue) {
  if (scenario.broker.kind == BrokerKind::Redis) {
    Patience patience{HazardKind::VisibilityTimeout, "visibility_timeout", kNever, "it can run twice"};
    for (const WorkerGroup& group : scenario.groups) {  // Each worker sweeps for all.
      if (most_workers(group) > 0)
        patience.limit = std::min(patience.limit, group.transport.visibility_timeout);
    }
    return patience;
  }
  const rabbitmq::QueueSettings& settings = scenario.queues[queue];
  const rabbitmq::Release release = rabbitmq::release_for(scenario.broker.rabbitmq.version);
  Patience patience{HazardKind::ConsumerTimeout, "consumer_timeout",
                    scenario.broker.rabbitmq.consumer_timeout,
                    release.timeout_closes_channel ? "the broker can close the channel and deliver it again"
                                                   : "the broker can take it back and deliver it again"};
  if (release.per_queue_consumer_timeout && settings.arguments.consumer_timeout) {
    patience.setting = "x-consumer-timeout";
    patience.limit = *settings.arguments.consumer_timeout;
  }
  if (!release.timeout_closes_channel && settings.type == rabbitmq::QueueType::Classic)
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
    other = group.kind == WorkerKind::Celery ? "prefetch less (worker_prefetch_multiplier), or "
                                             : "lower prefetch, or ";
  } else if (hold.countdown > 0 && suffices(hold.countdown)) {
    other = "shorten the countdown, or ";
  } else if (hold.batch > 0 && suffices(hold.batch)) {
    other = "lower ack_batch, or ";
  }
  return fmt::format("{}raise {} above {}", other, patience.setting, roughly(hold.total()));
}

/// Of the queue's task that is held longest, if that is too long.
std::optional<Hazard> outlasted_ack(const Scenario& scenario, const Holder& holder,
                                    const std::vector<TaskId>& tasks, const Patience& patience,
                                    const WorkerGroup& group) {
  if (!acks_at_all(group) || patience.limit == kNever) return std::nullopt;
  Hold longest;
  TaskId held = kNone;
  for (const TaskId task : tasks) {
    const Hold hold = holder.hold(task, seconds(patience.limit));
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

std::optional<Hazard> outlasted_heartbeat(const Scenario& scenario, const Holder& holder,
                                          const std::vector<TaskId>& tasks, const WorkerGroup& group) {
  const Time heartbeat = group.consumer.heartbeat;
  if (!is_blocking(group) || heartbeat == 0s) return std::nullopt;
  const TaskId task = std::ranges::max(tasks, {}, [&](TaskId each) { return holder.work(each); });
  const double silence = holder.silence(task);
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

  for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
    const std::vector<TaskId>& tasks = routes.visitors[queue];
    if (tasks.empty()) continue;
    const Patience patience = patience_of(scenario, queue);
    for (const std::uint32_t index : routes.consumers[queue]) {
      const WorkerGroup& group = scenario.groups[index];
      const Holder holder{scenario, routes, habits, queue, group};
      const auto keep = [&](std::optional<Hazard> hazard) {
        if (!hazard || std::ranges::count(found, hazard->problem, &Hazard::problem) > 0) return;
        hazard->queue = queue;
        hazard->group = index;
        found.push_back(std::move(*hazard));
      };
      keep(outlasted_ack(scenario, holder, tasks, patience, group));
      keep(outlasted_heartbeat(scenario, holder, tasks, group));
    }
  }
}

}  // namespace acksim::topology

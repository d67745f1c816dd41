#include "study/topology/unacked_time.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "study/topology/handling.hpp"

namespace acksim::topology {
namespace {

double longest_retry_delay(const Task& task, TaskId id, const WorkerRules& group, double slowdown) {
  const RetryRules& retry = group.task(id).retry;
  constexpr std::int64_t kPastAnyBackoff = 64;
  Time longest{};
  for (const workload::Failure& failure : task.failures) {
    if (failure.probability == 0 || outcome_of(failure, group, id, 0) != FailureOutcome::Retried) continue;
    const auto distinct = std::max<std::int64_t>(kPastAnyBackoff, std::ssize(failure.countdown));
    const std::int64_t most = std::min({retry.most, failure.times, failure.while_retries_below, distinct});
    for (std::int64_t retries = 0; retries < most; ++retries)
      longest = std::max(longest, retry.delay_after(failure, retries));
  }
  if (retry.most > 0 && scaled(task.duration.longest(), slowdown) > group.task(id).first_time_limit() &&
      outcome_of_time_limit(group, id) == FailureOutcome::Retried) {
    longest = std::max(longest, retry.delay_after_exception(std::min(retry.most, kPastAnyBackoff) - 1));
  }
  return seconds(longest);
}

/// How often one delivery can be run again without leaving its slot.
double reruns_in_process(const Task& task, const TaskRules& rules, double slowdown) {
  std::int64_t reruns = scaled(task.duration.longest(), slowdown) > rules.soft_time_limit ? kUnlimited : 0;
  for (const workload::Failure& failure : task.failures) {
    if (failure.kind == workload::FailureKind::Raise && failure.probability > 0)
      reruns = std::max(reruns, std::min(failure.times, failure.while_retries_below));
  }
  return static_cast<double>(std::min(reruns, rules.retry.in_process));
}

/// How few workers the group can have while it has work.
std::int64_t fewest_workers(const WorkerGroup& group) {
  return group.autoscale ? std::max<std::int64_t>(1, group.autoscale->min) : group.most_workers();
}

}  // namespace

TaskStats stats_of(const Task& task, Supply supply) {
  Time longest = task.duration.longest();
  for (const workload::Failure& failure : task.failures)
    longest = std::max(longest, failure.after.value_or(0s));
  const double mean = task.duration.mean();
  return {.supply = std::move(supply),
          .mean_work = mean,
          .variation = mean > 0 ? task.duration.mean_square() / (mean * mean) - 1 : 0,
          .longest_work = seconds(longest),
          .countdown = task.countdown ? seconds(task.countdown->longest()) : 0};
}

UnackedEstimator::UnackedEstimator(const Description& description, const Routes& routes,
                                   const std::vector<TaskStats>& stats, std::uint32_t group)
    : description_(description),
      routes_(routes),
      stats_(stats),
      index_(group),
      group_(description.scenario.groups[group]),
      rules_(description.groups[group]) {
  for (const QueueId queue : group_.queues)
    tasks_.insert(tasks_.end(), routes.visitors[queue].begin(), routes.visitors[queue].end());
  tasks_ = distinct(tasks_);
  for (const TaskId task : tasks_) messages_ += stats[task].supply.messages;
  for (const TaskId task : tasks_) {
    if (messages_ > 0) round_ += pace(task) * stats[task].supply.messages / messages_;
    if (stats[task].supply.messages < slots()) continue;
    longest_round_ = std::max(longest_round_, slots() == 1 ? std::max(work(task), pace(task)) : pace(task));
  }
}

UnackedTime UnackedEstimator::unacked_time(TaskId task, QueueId queue, double allowed) {
  const TaskRules& rules = rules_.task(task);
  const double reruns = reruns_in_process(description_.scenario.tasks[task], rules, group_.slowdown);
  const double all_work = work(task) + reruns * (seconds(rules.retry.pause) + work(task));
  UnackedTime unacked{.work = rules.acks_late ? all_work : 0, .batch = batch_wait()};
  if (!description_.queues[queue].holds_delays)
    unacked.countdown =
        std::max(stats_[task].countdown,
                 longest_retry_delay(description_.scenario.tasks[task], task, rules_, group_.slowdown));
  const double rounds = rounds_ahead(task, queue);
  if (rounds == 0) return unacked;
  // Only one job is taken at its longest: the message's own, or one ahead of it if that adds more.
  const double ahead =
      unacked.work - pace(task) >= longest_round_ - round_ ? round_ : std::max(longest_round_, round_);
  unacked.buffer = ahead + (rounds - 1) * round_;
  if (unacked.total() > allowed)
    unacked.buffer =
        std::min(unacked.buffer, std::max(work_ahead(queue).collides ? ahead : 0, work_ahead(queue).wait));
  return unacked;
}

double UnackedEstimator::silence(TaskId task, QueueId queue) {
  const double between_acks =
      rules_.acks ? static_cast<double>(rules_.ack_batch) : std::numeric_limits<double>::infinity();
  if (between_acks == 1 || round_ == 0) return work(task);
  const auto window = static_cast<double>(description_.window_on(index_, queue));
  return work(task) + std::min((std::min(between_acks, window) - 1) * round_, work_ahead(queue).wait);
}

double UnackedEstimator::limited(TaskId task, double work) const {
  return std::min(work * group_.slowdown, seconds(rules_.task(task).first_time_limit()));
}

/// The mean time between two starts of the task in one slot.
double UnackedEstimator::pace(TaskId task) const {
  // Under a backlog, a rate limit can be as slow as the worker's oversleep.
  const Time interval = rules_.task(task).token_interval;
  const double between_tokens = interval > 0s ? seconds(std::max(interval, rules_.oversleep)) : 0;
  return std::max(limited(task, stats_[task].mean_work), slots() * between_tokens);
}

/// The share of the task's queues that the group consumes; 1 if it gets the task only as dead letters.
double UnackedEstimator::share_here(TaskId task) const {
  const std::vector<QueueId>& queues = routes_.published[task];
  const auto here = std::ranges::count_if(
      queues, [&](QueueId queue) { return std::ranges::binary_search(routes_.consumers[queue], index_); });
  return here == 0 ? 1 : static_cast<double>(here) / static_cast<double>(queues.size());
}

double UnackedEstimator::batch_wait() const {
  const double others = std::min(static_cast<double>(rules_.ack_batch), std::max(messages_, 1.0)) - 1;
  return std::min(others * round_ / slots(), seconds(rules_.ack_flush_after));
}

/// How many times every slot must finish a job before the last message in a full buffer starts.
double UnackedEstimator::rounds_ahead(TaskId task, QueueId queue) const {
  auto window = static_cast<double>(description_.window_on(index_, queue));
  if (stats_[task].countdown > 0) {
    if (rules_.widens_for_countdowns) window = static_cast<double>(rules_.widest_window);
  } else if (rules_.fetches_only_for_free_slot) {
    return 0;
  }
  const double held = rules_.task(task).acks_late ? window : window + slots();
  return std::floor(std::max(0.0, std::min(held, messages_) - 1) / slots());
}

/// The workers among which the queue's messages are dealt. A group that starts late may meet a backlog
/// alone.
double UnackedEstimator::dealt_among(QueueId queue) const {
  if (description_.queues[queue].has_single_active_consumer || group_.start > 0s) return 1;
  double workers = 0;
  for (const std::uint32_t index : routes_.consumers[queue]) {
    const WorkerGroup& peer = description_.scenario.groups[index];
    const bool ranks = description_.groups[index].consumer_priority >= rules_.consumer_priority;
    if (ranks && peer.start.value_or(0s) <= 0s) workers += static_cast<double>(fewest_workers(peer));
  }
  return workers;
}

/// The wait that one Poisson arrival in a thousand exceeds, by Kingman's exponential tail. A short run
/// cannot stray further than a random walk of its length.
double UnackedEstimator::wait_by_chance(double workers) const {
  double rate = 0;
  double work = 0;
  double square = 0;
  for (const TaskId task : tasks_) {
    const TaskStats& stats = stats_[task];
    const double arrivals = stats.supply.peak_rate * share_here(task) / workers;
    rate += arrivals;
    work += arrivals * pace(task);
    square += arrivals * pace(task) * pace(task) * (1 + stats.variation);
  }
  if (work == 0) return 0;
  // Dealing in turn evens out the arrivals, and leaves the spread of the work.
  const double spread = std::max(0.0, square - work * work / rate * (1 - 1 / workers));
  const double walk = 3 * std::sqrt(spread / rate * messages_ / workers) / slots();
  return work >= slots() ? walk
                         : std::min(walk, std::log(1000.0) * spread / (2 * slots() * (slots() - work)));
}

const UnackedEstimator::WorkAhead& UnackedEstimator::work_ahead(QueueId queue) {
  const double workers = dealt_among(queue);
  const auto [known, is_new] = work_ahead_.try_emplace(workers);
  if (!is_new) return known->second;

  const auto wait_behind = [&](auto work_of, double own_work) {
    std::vector<Demand> demands;
    demands.reserve(tasks_.size());
    for (const TaskId task : tasks_)
      demands.push_back({&stats_[task].supply, work_of(task) * share_here(task)});
    const double capacity = workers * slots();
    return std::max(
        0.0, peak_backlog(demands, capacity, seconds(group_.start.value_or(0s))) / capacity - own_work);
  };
  const bool by_chance =
      std::ranges::any_of(tasks_, [&](TaskId task) { return stats_[task].supply.poisson; });
  const double steady = wait_behind([&](TaskId task) { return pace(task); }, round_);
  known->second = {
      .wait = steady + (by_chance ? wait_by_chance(workers) : 0),
      .collides = by_chance || wait_behind([&](TaskId) { return longest_round_; }, longest_round_) > 1e-9};
  return known->second;
}

}  // namespace acksim::topology

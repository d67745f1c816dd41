#include "study/topology/holder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/contract/description.hpp"
#include "models/contract/kinds.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "study/topology/handling.hpp"

namespace acksim::topology {
namespace {

double longest_retry_delay(const Task& task, const WorkerGroup& group) {
  constexpr std::int64_t kPastAnyBackoff = 64;
  Time longest{};
  for (const workload::Failure& failure : task.failures) {
    if (failure.probability == 0 || sequel_of(failure.kind, task, group, 0) != Sequel::Retry) continue;
    const auto distinct = std::max<std::int64_t>(kPastAnyBackoff, std::ssize(failure.countdown));
    const std::int64_t most = std::min({task.models.get<celery::TaskOptions>().max_retries, failure.times,
                                        failure.while_retries_below, distinct});
    for (std::int64_t retries = 0; retries < most; ++retries)
      longest = std::max(longest, retry_delay_of(failure, task, retries));
  }
  if (task.models.get<celery::TaskOptions>().max_retries > 0 &&
      scaled(task.duration.longest(), group.slowdown) > time_limit_of(task, group) &&
      sequel_of_time_limit(task, group) == Sequel::Retry) {
    const auto last = static_cast<std::uint32_t>(
        std::min(task.models.get<celery::TaskOptions>().max_retries, kPastAnyBackoff) - 1);
    longest = std::max(longest, retry_delay_of({}, task, last));
  }
  return seconds(longest);
}

}  // namespace

Habits habits_of(const Task& task, Time until) {
  Time longest = task.duration.longest();
  for (const workload::Failure& failure : task.failures)
    longest = std::max(longest, failure.after.value_or(0s));
  const double mean = task.duration.mean();
  return {.supply = supply_of(task, until),
          .mean_work = mean,
          .variation = mean > 0 ? task.duration.mean_square() / (mean * mean) - 1 : 0,
          .longest_work = seconds(longest),
          .countdown = task.countdown ? seconds(task.countdown->longest()) : 0};
}

Holder::Holder(const Scenario& scenario, const Routes& routes, const std::vector<Habits>& habits,
               std::uint32_t group)
    : scenario_(scenario), routes_(routes), habits_(habits), index_(group), group_(scenario.groups[group]) {
  for (const QueueId queue : group_.queues)
    tasks_.insert(tasks_.end(), routes.visitors[queue].begin(), routes.visitors[queue].end());
  tasks_ = distinct(tasks_);
  for (const TaskId task : tasks_) messages_ += habits[task].supply.messages;
  for (const TaskId task : tasks_) {
    if (messages_ > 0) round_ += pace(task) * habits[task].supply.messages / messages_;
    if (habits[task].supply.messages < slots()) continue;
    blocker_ = std::max(blocker_, slots() == 1 ? std::max(work(task), pace(task)) : pace(task));
  }
}

Hold Holder::hold(TaskId task, QueueId queue, double allowed) {
  const Task& settings = scenario_.tasks[task];
  Hold hold{.work = acks_late(settings, group_) ? work(task) : 0, .batch = batch_wait()};
  if (!Description{scenario_}.queues[queue].holds_delays)
    hold.countdown = std::max(habits_[task].countdown, longest_retry_delay(settings, group_));
  const double rounds = rounds_ahead(task, queue);
  if (rounds == 0) return hold;
  // One job of the chain is taken at its longest: the one ahead, or the message's own if that adds more.
  const double ahead = hold.work - pace(task) >= blocker_ - round_ ? round_ : std::max(blocker_, round_);
  hold.buffer = ahead + (rounds - 1) * round_;
  if (hold.total() > allowed)
    hold.buffer = std::min(hold.buffer, std::max(pile(queue).collides ? ahead : 0, pile(queue).wait));
  return hold;
}

double Holder::silence(TaskId task, QueueId queue) {
  const double between_acks = acks_at_all(group_)
                                  ? static_cast<double>(group_.models.get<amqp::Settings>().ack_batch)
                                  : std::numeric_limits<double>::infinity();
  if (between_acks == 1 || round_ == 0) return work(task);
  const auto window = static_cast<double>(window_on(scenario_, group_, queue));
  return work(task) + std::min((std::min(between_acks, window) - 1) * round_, pile(queue).wait);
}

double Holder::limited(TaskId task, double work) const {
  return std::min(work * group_.slowdown, seconds(time_limit_of(scenario_.tasks[task], group_)));
}

/// The mean time between two starts of the task in one slot.
double Holder::pace(TaskId task) const {
  return std::max(limited(task, habits_[task].mean_work),
                  slots() / rate_limit_of(scenario_.tasks[task], group_));
}

/// Of the queues that the task is published to, the group's. One that comes only as dead letters counts
/// whole.
double Holder::share_here(TaskId task) const {
  const std::vector<QueueId>& queues = routes_.published[task];
  const auto here = std::ranges::count_if(
      queues, [&](QueueId queue) { return std::ranges::binary_search(routes_.consumers[queue], index_); });
  return here == 0 ? 1 : static_cast<double>(here) / static_cast<double>(queues.size());
}

double Holder::batch_wait() const {
  const double others =
      std::min(static_cast<double>(group_.models.get<amqp::Settings>().ack_batch), std::max(messages_, 1.0)) -
      1;
  return std::min(others * round_ / slots(), seconds(group_.models.get<amqp::Settings>().ack_flush_after));
}

/// How many times every slot must finish a job before the last message in a full buffer starts.
double Holder::rounds_ahead(TaskId task, QueueId queue) const {
  auto window = static_cast<double>(window_on(scenario_, group_, queue));
  if (habits_[task].countdown > 0 && shares_window(scenario_, group_)) {
    window = static_cast<double>(
        group_.models.get<celery::Settings>().worker_eta_task_limit);  // Each countdown widens the window.
  } else if (scenario_.broker.kind->key() == "redis" &&
             group_.models.get<celery::Settings>().worker_disable_prefetch) {
    return 0;
  }
  const double held = acks_late(scenario_.tasks[task], group_) ? window : window + slots();
  return std::floor(std::max(0.0, std::min(held, messages_) - 1) / slots());
}

/// The workers among which the queue's messages are dealt. Whoever comes first to a backlog takes it all.
double Holder::dealt_among(QueueId queue) const {
  if (scenario_.queues[queue].models.get<rabbitmq::QueueOptions>().arguments.single_active_consumer ||
      group_.start > 0s)
    return 1;
  double workers = 0;
  for (const std::uint32_t index : routes_.consumers[queue]) {
    const WorkerGroup& peer = scenario_.groups[index];
    const bool ranks = peer.models.get<amqp::Settings>().consumer_priority >=
                       group_.models.get<amqp::Settings>().consumer_priority;
    if (ranks && peer.start.value_or(0s) <= 0s) workers += static_cast<double>(fewest_workers(peer));
  }
  return workers;
}

/// The wait that one Poisson arrival in a thousand exceeds, by Kingman's exponential tail. A short run
/// cannot stray further than a random walk of its length.
double Holder::wait_by_chance(double workers) const {
  double rate = 0;
  double work = 0;
  double square = 0;
  for (const TaskId task : tasks_) {
    const Habits& habits = habits_[task];
    const double arrivals = habits.supply.peak_rate * share_here(task) / workers;
    rate += arrivals;
    work += arrivals * pace(task);
    square += arrivals * pace(task) * pace(task) * (1 + habits.variation);
  }
  if (work == 0) return 0;
  // Dealing in turn evens out the arrivals, and leaves the spread of the work.
  const double spread = std::max(0.0, square - work * work / rate * (1 - 1 / workers));
  const double walk = 3 * std::sqrt(spread / rate * messages_ / workers) / slots();
  return work >= slots() ? walk
                         : std::min(walk, std::log(1000.0) * spread / (2 * slots() * (slots() - work)));
}

const Holder::Pile& Holder::pile(QueueId queue) {
  const double workers = dealt_among(queue);
  const auto [known, is_new] = piles_.try_emplace(workers);
  if (!is_new) return known->second;

  const auto wait_behind = [&](auto work_of, double own_work) {
    std::vector<Demand> demands;
    demands.reserve(tasks_.size());
    for (const TaskId task : tasks_)
      demands.push_back({&habits_[task].supply, work_of(task) * share_here(task)});
    const double capacity = workers * slots();
    return std::max(
        0.0, peak_backlog(demands, capacity, seconds(group_.start.value_or(0s))) / capacity - own_work);
  };
  const bool by_chance =
      std::ranges::any_of(tasks_, [&](TaskId task) { return habits_[task].supply.poisson; });
  const double steady = wait_behind([&](TaskId task) { return pace(task); }, round_);
  known->second = {.wait = steady + (by_chance ? wait_by_chance(workers) : 0),
                   .collides = by_chance || wait_behind([&](TaskId) { return blocker_; }, blocker_) > 1e-9};
  return known->second;
}

}  // namespace acksim::topology

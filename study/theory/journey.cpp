#include "study/theory/journey.hpp"

#include <algorithm>
#include <cmath>
#include <compare>

#include "study/theory/chain.hpp"
#include "study/topology/handling.hpp"

namespace acksim::theory {
namespace {

using topology::FailureOutcome;

constexpr std::size_t kMostPlaces = 200'000;

/// A message as it enters a queue. Each counter stops at the highest value that a setting tests.
struct Place {
  std::size_t cohort = 0;
  QueueId queue = 0;
  std::int64_t executions = 0;
  std::int64_t retries = 0;
  std::int64_t returns = 0;
  std::vector<QueueId> dropped_by;  // Since its last reject, if it is on a dead-letter cycle.
  friend auto operator<=>(const Place&, const Place&) = default;
};

/// What one visit to a place yields.
struct Yield {
  double executions = 0;
  double succeeded = 0;
  double unstored = 0;
  Moments work;
};

/// The product, with infinity times zero taken as zero.
double product(double visits, double amount) { return amount == 0 ? 0 : visits * amount; }

class JourneyChain {
 public:
  JourneyChain(const Description& description, const topology::Routes& routes, TaskId task, double messages)
      : description_(description),
        scenario_(description.scenario),
        routes_(routes),
        id_(task),
        task_(scenario_.tasks[task]),
        cohorts_(cohorts_of(description, routes, task, messages)) {
    const auto watch = [](std::int64_t& most, std::int64_t limit) {
      most = std::max(most, limit == kUnlimited ? 0 : limit);
    };
    watch(most_executions_, task_.quarantine_after);
    for (const QueueId queue : routes.reached[task]) {
      for (const std::uint32_t group : routes.consumers[queue])
        watch(most_retries_, description.groups[group].task(task).retry.most);
    }
    for (const workload::Failure& failure : task_.failures) {
      watch(most_executions_, failure.times);
      watch(most_retries_, failure.while_retries_below);
    }
  }

  std::optional<Journey> solve() {
    Journey journey;
    std::vector<double> entries;
    for (std::size_t cohort = 0; cohort < cohorts_.size(); ++cohort) {
      places_.index_of({.cohort = cohort, .queue = cohorts_[cohort].queue});
      entries.push_back(cohorts_[cohort].share);
      journey.traffic[cohorts_[cohort].queue].first_publishes += cohorts_[cohort].share;
    }
    for (here_ = 0; here_ < places_.size(); ++here_) {
      if (places_.size() > kMostPlaces) return std::nullopt;
      yields_.emplace_back();
      visit(places_[here_]);
    }
    entries.resize(places_.size());

    const std::vector<double> visits = expected_visits(steps_, entries);
    for (std::size_t place = 0; place < places_.size(); ++place) {
      Traffic& traffic = journey.traffic[places_[place].queue];
      const Yield& yield = yields_[place];
      traffic.entries += visits[place];
      traffic.executions += product(visits[place], yield.executions);
      traffic.work.mean += product(visits[place], yield.work.mean);
      traffic.work.square += product(visits[place], yield.work.square);
      journey.succeeded += product(visits[place], yield.succeeded);
      journey.unstored += product(visits[place], yield.unstored);
    }
    return journey;
  }

 private:
  /// Groups share a queue's messages by their speed.
  void visit(const Place& place) {
    if (!routes_.is_consumed(place.queue)) {
      if (description_.queues[place.queue].message_ttl != kNever) drop(place, 1);
      return;
    }
    const auto speed = [](const WorkerGroup& group) {
      return static_cast<double>(group.most_workers() * group.concurrency) / group.slowdown;
    };
    double total = 0;
    for (const std::uint32_t group : routes_.consumers[place.queue]) total += speed(scenario_.groups[group]);
    for (const std::uint32_t group : routes_.consumers[place.queue]) {
      execute(place, group, speed(scenario_.groups[group]) / total);
    }
  }

  void execute(const Place& place, std::uint32_t group_id, double odds) {
    const WorkerRules& group = description_.groups[group_id];
    yields_.back().executions += odds;
    Place next = place;
    next.executions = std::min(place.executions + 1, most_executions_);
    if (place.executions >= task_.quarantine_after) {
      return follow(next, topology::outcome_of(TaskEnd::Quarantined, group, id_), group, odds);
    }

    const Cohort& cohort = cohorts_[place.cohort];
    const double limit = seconds(group.task(id_).first_time_limit()) / scenario_.groups[group_id].slowdown;
    const auto end = [&](const Moments& work, bool overlong, std::optional<FailureOutcome> outcome,
                         double share) {
      Moments done = overlong ? Moments::of(limit) : work;
      if (const RetryRules& retry = group.task(id_).retry;
          outcome == FailureOutcome::Retried && retry.stays_in_process(place.retries)) {
        const double pause = seconds(retry.pause) / scenario_.groups[group_id].slowdown;
        done.square += pause * (2 * done.mean + pause);
        done.mean += pause;
      }
      yields_.back().work.mean += share * done.mean;
      yields_.back().work.square += share * done.square;
      if (overlong) outcome = topology::outcome_of_time_limit(group, id_);
      if (outcome) return follow(next, *outcome, group, share);
      yields_.back().succeeded += share;
    };
    const bool overlong = cohort.overlong && cohort.duration.mean > limit;
    for (std::size_t index = 0; index < task_.failures.size(); ++index) {
      const workload::Failure& failure = task_.failures[index];
      if (!cohort.singled[index] || failure.to != kNever || place.executions >= failure.times ||
          place.retries >= failure.while_retries_below) {
        continue;
      }
      end(failure.after ? Moments::of(seconds(*failure.after)) : cohort.duration,
          failure.after ? seconds(*failure.after) > limit : overlong,
          topology::outcome_of(failure, group, id_, place.retries), odds * failure.probability);
      if (failure.kind == workload::FailureKind::BackendError && !overlong)
        yields_.back().unstored += odds * failure.probability;
      odds *= 1 - failure.probability;
    }
    end(cohort.duration, overlong, std::nullopt, odds);
  }

  void follow(Place place, FailureOutcome outcome, const WorkerRules& group, double odds) {
    if (outcome == FailureOutcome::Retried && place.retries >= group.task(id_).retry.most)
      outcome = topology::outcome_of(TaskEnd::Failed, group, id_);
    if (outcome == FailureOutcome::Acked) return;
    if (outcome == FailureOutcome::Rejected) {
      place.dropped_by.clear();
      return dead_letter(std::move(place), odds);
    }
    if (outcome == FailureOutcome::Retried) {
      const QueueId other = scenario_.tasks[id_].retry_queue;
      return step({place.cohort, other != kNone ? other : place.queue, place.executions,
                   std::min(place.retries + 1, most_retries_)},
                  odds);
    }
    const QueueRules& queue = description_.queues[place.queue];
    const bool is_counted =
        queue.delivery_limit != kUnlimited && topology::counts_as_delivery(outcome, queue);
    if (is_counted && ++place.returns > queue.delivery_limit) return drop(std::move(place), odds);
    step(place, odds);
  }

  /// The broker itself dead-letters the message. It discards one that would come to a queue a second time so.
  void drop(Place place, double odds) {
    if (!routes_.cycles.empty()) place.dropped_by.push_back(place.queue);
    if (std::ranges::count(place.dropped_by, scenario_.queues[place.queue].dead_letter_queue) > 0) return;
    dead_letter(std::move(place), odds);
  }

  void dead_letter(Place place, double odds) {
    place.queue = scenario_.queues[place.queue].dead_letter_queue;
    place.returns = 0;
    if (place.queue != kNone) step(place, odds);
  }

  void step(const Place& to, double odds) {
    if (odds > 0) steps_.push_back({here_, places_.index_of(to), odds});
  }

  const Description& description_;
  const Scenario& scenario_;
  const topology::Routes& routes_;
  TaskId id_;
  const Task& task_;
  std::vector<Cohort> cohorts_;
  std::int64_t most_executions_ = 0;
  std::int64_t most_retries_ = 0;
  StateSpace<Place> places_;
  std::size_t here_ = 0;
  std::vector<Yield> yields_;
  std::vector<Transition> steps_;
};

}  // namespace

double Journey::executions() const {
  double total = 0;
  for (const auto& [queue, at_queue] : traffic) total += at_queue.executions;
  return total;
}

std::optional<Journey> journey_of(const Description& description, const topology::Routes& routes, TaskId task,
                                  double messages) {
  return JourneyChain{description, routes, task, messages}.solve();
}

}  // namespace acksim::theory

#include "study/tune/early_stop.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/settings/follow_ups.hpp"
#include "study/topology/hazards.hpp"
#include "study/topology/supply.hpp"

namespace acksim::tune {
namespace {

/// Where time ends Poisson arrivals, their number is random: this lies eight deviations above its mean.
double most_messages_of(const Task& task, Time until) {
  const topology::Supply supply = topology::supply_of(task, until);
  const double random_part = supply.poisson ? 8 * std::sqrt(supply.messages) + 20 : 0;
  return std::min(supply.messages + random_part + static_cast<double>(task.arrivals.size()),
                  static_cast<double>(task.count));
}

/// Whether a message that is overdue is sure to leave a sample, unless the run gets stuck or loops.
bool nothing_can_fail(const Scenario& scenario) {
  const Description description{scenario};
  const auto is_safe_task = [](const Task& task) { return task.failures.empty() && !task.expires; };
  const auto has_time_limit = [](const WorkerRules& group) {
    return std::ranges::any_of(group.tasks,
                               [](const TaskRules& task) { return task.first_time_limit() != kNever; });
  };
  const auto keeps_all = [](const QueueRules& queue) {
    return queue.message_ttl == kNever && queue.max_length == kUnlimited;
  };
  const auto stays = [](const WorkerGroup& group) { return !group.autoscale; };
  return scenario.until == kNever && scenario.faults.empty() && scenario.deploys.empty() &&
         !scenario.has_outages() &&
         std::ranges::none_of(scenario.resources, &workload::ResourceSettings::turns_away) &&
         std::ranges::all_of(scenario.tasks, is_safe_task) &&
         std::ranges::none_of(description.groups, has_time_limit) &&
         std::ranges::all_of(description.queues, keeps_all) && std::ranges::all_of(scenario.groups, stays) &&
         topology::find_hazards(description).empty();
}

bool counts_toward(Metric metric, const Fact& fact) {
  const auto settled = [&](Fate fate) { return fact.kind == FactKind::Settled && fact.fate == fate; };
  switch (metric) {
    case Metric::Dropped: return settled(Fate::Dropped);
    case Metric::Failed: return settled(Fate::Failed);
    case Metric::Lost: return settled(Fate::Lost);
    case Metric::Retries: return fact.kind == FactKind::Ended && fact.outcome == Outcome::Retry;
    case Metric::Redeliveries: return fact.kind == FactKind::Started && fact.redelivered;
    case Metric::DuplicateEffects: return fact.kind == FactKind::Committed && !fact.first;
    default: return fact.kind == FactKind::ExternalEffect && !fact.first;
  }
}

constexpr std::array kCounts{Metric::Dropped,
                             Metric::Failed,
                             Metric::Lost,
                             Metric::Retries,
                             Metric::Redeliveries,
                             Metric::DuplicateEffects,
                             Metric::DuplicateExternalEffects};

struct Percentile {
  Metric latency;
  Metric wait;
  double above;  // The share of the samples that may lie above it.
};

constexpr std::array kPercentiles{Percentile{Metric::LatencyP50, Metric::WaitP50, 0.5},
                                  Percentile{Metric::LatencyP95, Metric::WaitP95, 0.05},
                                  Percentile{Metric::LatencyP99, Metric::WaitP99, 0.01},
                                  Percentile{Metric::LatencyMax, Metric::WaitMax, 0}};

}  // namespace

EarlyStop::EarlyStop(const Scenario& scenario, std::span<const Ceiling> ceilings)
    : warmup_(scenario.warmup), all_will_succeed_(nothing_can_fail(scenario)) {
  for (const Task& task : scenario.tasks)
    most_messages_ += most_of_task_.emplace_back(most_messages_of(task, scenario.until));
  // Faults and retries leave the number of messages that tasks publish without a bound.
  if (workload::has_follow_ups(scenario)) return;
  for (const Ceiling& ceiling : ceilings) {
    if (auto watch = watch_for(scenario, ceiling)) watches_.push_back(std::move(*watch));
  }
}

std::optional<EarlyStop::Watch> EarlyStop::watch_for(const Scenario& scenario, const Ceiling& ceiling) const {
  const double most = ceiling.most * kForgiven;
  const std::size_t block = ceiling.metric / MetricLayout::kPerTask;
  if (block > scenario.tasks.size()) {
    const MetricLayout layout{scenario};
    for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
      if (ceiling.metric == layout.of(queue, QueueMetric::PeakReady))
        return Watch{Measure::PeakReady, {}, queue, most};
      if (ceiling.metric == layout.of(queue, QueueMetric::PeakUnacked))
        return Watch{Measure::PeakUnacked, {}, queue, most};
    }
    return std::nullopt;
  }

  const auto metric = static_cast<Metric>(ceiling.metric % MetricLayout::kPerTask);
  const TaskId task = block == 0 ? kNone : static_cast<TaskId>(block - 1);
  const double samples = task == kNone ? most_messages_ : most_of_task_[task];
  if (std::ranges::count(kCounts, metric) > 0) return Watch{Measure::Count, metric, task, most};
  if (metric == Metric::LatencyMean || metric == Metric::WaitMean) {
    return Watch{.measure = Measure::Sum,
                 .subject = task,
                 .allowed = most * samples,
                 .is_wait = metric == Metric::WaitMean};
  }
  for (const auto& [latency, wait, above] : kPercentiles) {
    if (metric != latency && metric != wait) continue;
    return Watch{.measure = Measure::Late,
                 .subject = task,
                 .allowed = above * samples * kForgiven,
                 .is_wait = metric == wait,
                 .late_after = from_seconds(most) + 1ns};
  }
  return std::nullopt;
}

void EarlyStop::next_run() {
  if (broken_) std::erase_if(watches_, [](const Watch& watch) { return !watch.broken; });
  for (Watch& watch : watches_) {
    watch.seen = watch.open_messages = watch.open_since = 0;
    watch.pending.clear();
    watch.first_pending = 1;
    watch.broken = false;
  }
  published_ = 0;
  broken_ = false;
}

bool EarlyStop::has_ruled_out(std::int64_t replications) const {
  return std::ranges::any_of(watches_, [&](const Watch& watch) {
    return watch.measure == Measure::Count && watch.seen > watch.allowed * static_cast<double>(replications);
  });
}

void EarlyStop::note(const Fact& fact) {
  // The facts after the stop describe a run that was cut short, so they must not count.
  if (broken_) return;
  if (fact.kind == FactKind::Published) ++published_;
  for (Watch& watch : watches_) {
    switch (watch.measure) {
      case Measure::Count:
        if ((watch.subject == kNone || watch.subject == fact.task) && counts_toward(watch.metric, fact))
          ++watch.seen;
        break;
      case Measure::PeakReady:
      case Measure::PeakUnacked:
        if (fact.kind == FactKind::Depth && fact.queue == watch.subject) {
          watch.seen = watch.measure == Measure::PeakReady ? fact.ready : fact.unacked;
        }
        break;
      case Measure::Late:
      case Measure::Sum: note_time(watch, fact); break;
    }
    const double still_waiting = watch.open_messages * seconds(fact.time) - watch.open_since;
    watch.broken = watch.seen + (watch.measure == Measure::Sum ? still_waiting : 0) > watch.allowed;
    broken_ = broken_ || watch.broken;
  }
}

void EarlyStop::note_time(Watch& watch, const Fact& fact) const {
  const bool is_sample = fact.first && fact.kind == (watch.is_wait ? FactKind::Started : FactKind::Ended);
  if (!is_sample && fact.kind != FactKind::Published) return;
  const bool counts = fact.published >= warmup_ && (watch.subject == kNone || watch.subject == fact.task);
  const Time taken = fact.time - fact.published;
  if (!all_will_succeed_) {
    if (is_sample && counts)
      watch.seen += watch.measure == Measure::Sum ? seconds(taken) : taken > watch.late_after ? 1 : 0;
    return;
  }
  if (watch.measure == Measure::Sum) {
    if (!counts) return;
    watch.seen += is_sample ? seconds(taken) : 0;
    watch.open_messages += is_sample ? -1 : 1;
    watch.open_since += seconds(is_sample ? -fact.published : fact.published);
    return;
  }

  // Numbers follow the order of arrival, and so nearly that of publishing.
  std::deque<Pending>& pending = watch.pending;
  while (!pending.empty() && fact.time - pending.front().published > watch.late_after) {
    watch.seen += pending.front().open ? 1 : 0;
    pending.pop_front();
    ++watch.first_pending;
  }
  if (fact.message < watch.first_pending) return;
  const std::size_t place = fact.message - watch.first_pending;
  if (place >= pending.size()) pending.resize(place + 1, {fact.time});
  pending[place] = {fact.published, counts && !is_sample};
}

}  // namespace acksim::tune

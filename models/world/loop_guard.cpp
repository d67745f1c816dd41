#include "models/world/loop_guard.hpp"

#include <algorithm>

namespace acksim {
namespace {

constexpr std::uint32_t kLapsOfALoop = 100;          // Laps of one message beyond the allowance.
constexpr std::uint32_t kChancesPerLap = 1000;       // Where luck could end the loop at any execution.
constexpr std::uint64_t kMostWasted = 1'000'000;     // Laps of all looping messages, while others go on.
constexpr std::uint64_t kMostObserved = 20'000'000;  // The same, where `until` asks to watch them.
constexpr std::uint8_t kFruitlessPerLap = 16;        // So that the culprit is named before its bystanders.
constexpr std::size_t kMostNamed = 8;

std::int64_t finite(std::int64_t count) {
  return count == kUnlimited ? 0 : std::clamp<std::int64_t>(count, 0, INT32_MAX);
}

/// Since its last execution began.
bool has_time_passed(const Job& job, Time now) { return job.last_took_time || now > job.last_ended; }

}  // namespace

LoopGuard::LoopGuard(const Description& description) : description_(description) {
  const Scenario& scenario = description.scenario;
  for (const QueueRules& queue : description.queues)
    allowance_ = std::max(allowance_, finite(queue.delivery_limit));
  std::int64_t quarantine = 0;
  for (const Task& task : scenario.tasks) quarantine = std::max(quarantine, finite(task.quarantine_after));
  allowance_ += quarantine;
  for (const WorkerName& worker : scenario.workers) {
    const WorkerGroup& group = scenario.groups[worker.group];
    allowance_ += 1 + (group.restart_after == kNever ? 0 : finite(group.restarts));
  }
  has_random_faults_ = std::ranges::any_of(
      scenario.faults, [](const Fault& fault) { return fault.every && fault.is_random(); });
}

void LoopGuard::reset() {
  wasted_laps_ = laps_without_progress_ = progress_ = 0;
  looping_.clear();
}

bool LoopGuard::is_lap(const Delivery& delivery, const workload::Failure* failure, Time now) const {
  Job& job = delivery.job();
  if (!delivery.has_run)
    return delivery.envelope.eta <= now && ++job.fruitless_deliveries % kFruitlessPerLap == 0;
  const Task& task = description_.scenario.tasks[job.task];
  const RetryRules& retry = description_.worker(delivery.worker).task(job.task).retry;
  if (delivery.envelope.retries > job.most_retries && retry.most != kUnlimited) return false;
  if (failure != nullptr) {
    const bool runs_out_of_retries =
        failure->while_retries_below != kUnlimited && delivery.envelope.retries > job.most_retries;
    if (failure->times != kUnlimited || failure->probability < 1 || runs_out_of_retries) return false;
  }
  if (has_time_passed(job, now)) {
    const Time ttl = description_.queues[delivery.envelope.queue].message_ttl;
    const bool will_expire =
        (job.expires != kNever && now <= job.expires) || (ttl != kNever && now <= job.published + ttl);
    if (will_expire || (failure != nullptr && failure->to != kNever)) return false;
  }
  const bool is_down_to_luck =
      failure == nullptr &&
      (!task.uses.empty() || (has_random_faults_ && job.last_outcome == Outcome::Killed));
  return !is_down_to_luck || job.executions % kChancesPerLap == 0;
}

LoopGuard::Advice LoopGuard::on_repeat(const Delivery& delivery, const workload::Failure* failure, Time now,
                                       std::uint64_t progress) {
  Job& job = delivery.job();
  const bool counts = job.is_looping || is_lap(delivery, failure, now);
  if (delivery.has_run) job.most_retries = std::max(job.most_retries, delivery.envelope.retries);
  if (!counts) return Advice::GoOn;

  ++job.laps;
  laps_without_progress_ = std::exchange(progress_, progress) == progress ? laps_without_progress_ + 1 : 0;
  // Where a great many messages take turns to loop, no single one gets far.
  const bool is_hopeless = laps_without_progress_ > kMostWasted;
  if (job.laps < allowance_ + std::ssize(description_.scenario.faults) + (is_hopeless ? 1 : kLapsOfALoop))
    return Advice::GoOn;
  if (!job.is_looping && looping_.size() < kMostNamed) looping_.emplace_back(job.number, &job);
  job.is_looping = true;

  if (delivery.has_run) job.instant_laps = has_time_passed(job, now) ? 0 : job.instant_laps + 1;
  const bool is_watched = description_.scenario.until != kNever;
  if (job.instant_laps >= kLapsOfALoop || ++wasted_laps_ > (is_watched ? kMostObserved : kMostWasted))
    return Advice::Stop;
  if (is_watched) return Advice::GoOn;
  if (is_hopeless) return Advice::Stop;
  return wasted_laps_ % kLapsOfALoop == 1 ? Advice::StopIfAlone : Advice::GoOn;
}

void LoopGuard::list_loops(std::vector<Loop>& loops) const {
  loops.clear();
  for (const auto& [number, job] : looping_) {
    if (job->number != number || job->copies == 0) continue;
    loops.push_back({number, job->task, job->executions, job->last_ending, job->last_return});
  }
}

}  // namespace acksim

#include "study/check/load_trials.hpp"

#include <algorithm>

#include "study/check/fault_kinds.hpp"
#include "study/check/moments.hpp"

namespace acksim::check {
namespace {

constexpr std::size_t kPeaks = 4;
constexpr std::size_t kEvenParts = 16;

}  // namespace

void LoadTrials::note(const Fact& fact) {
  if (fact.kind != FactKind::Started && fact.kind != FactKind::Ended) return;
  GroupStarts& group = groups_[reduced_->scenario.workers[fact.worker].group];
  if (fact.kind == FactKind::Started) {
    group.starts.push_back({fact.time, fact.published, fact.worker, fact.message});
  } else if (fact.time - fact.started > group.longest) {
    group.longest = fact.time - fact.started;
    group.longest_started = fact.started;
  }
}

std::vector<std::size_t> LoadTrials::moments_of(const GroupStarts& group, Time outage) {
  const std::vector<Start>& starts = group.starts;
  if (starts.empty()) return {};
  std::vector<Time> published(starts.size());
  std::ranges::transform(starts, published.begin(), &Start::published);
  std::ranges::sort(published);
  // The backlog at the end of an outage that begins with each start, if nothing else started meanwhile.
  std::vector<std::ptrdiff_t> backlog(starts.size());
  for (std::size_t index = 0; index < starts.size(); ++index) {
    backlog[index] = std::ranges::upper_bound(published, starts[index].time + outage) - published.begin() -
                     static_cast<std::ptrdiff_t>(index);
  }

  std::vector<std::size_t> moments;
  const auto add = [&](std::size_t index) {
    if (std::ranges::count(moments, index) == 0) moments.push_back(index);
  };
  const auto first_from = [&](Time time) {
    return std::ranges::lower_bound(starts, time, {}, &Start::time) - starts.begin();
  };
  for (std::size_t peak = 0; peak < kPeaks; ++peak) {
    const auto index = static_cast<std::size_t>(std::ranges::max_element(backlog) - backlog.begin());
    add(index);
    std::fill(backlog.begin() + first_from(starts[index].time - outage / 2),
              backlog.begin() + first_from(starts[index].time + outage / 2 + 1ns), 0);
    if (peak > 0) continue;
    add(starts.size() - 1);
    add(std::min(static_cast<std::size_t>(first_from(group.longest_started)), starts.size() - 1));
    add(0);
  }
  for (std::size_t parts = 2; parts <= kEvenParts; parts *= 2) {
    for (std::size_t part = 1; part < parts; part += 2) add(starts.size() * part / parts);
  }
  return moments;
}

const LoadTrials::GroupStarts& LoadTrials::busiest() const {
  return *std::ranges::max_element(groups_, {}, [](const GroupStarts& group) { return group.starts.size(); });
}

void LoadTrials::add_trials(const GroupStarts& group, std::size_t moment, const CheckOptions& options,
                            std::vector<Trial>& outages, std::vector<Trial>& others) const {
  const Scenario& scenario = reduced_->scenario;
  const std::vector<Start>& starts = group.starts;
  const Start& start = starts[moment];
  const Time time = round_between(start.time, start.time + 2ms);
  const auto can = [&](FaultKind kind) {
    return options.tries(kind) && applies(kind, description_, start.worker);
  };
  std::vector<WorkerId> workers;  // This one, and those that start work next.
  for (std::size_t step = 0; step < starts.size() && std::ssize(workers) < reduced_->faults; ++step) {
    const WorkerId worker = starts[(moment + step) % starts.size()].worker;
    if (std::ranges::count(workers, worker) == 0) workers.push_back(worker);
  }
  const auto at_once = [&](FaultKind kind, Time grace, std::vector<Trial>& trials) {
    if (!can(kind)) return;
    Trial trial;
    for (const WorkerId worker : workers) {
      trial.injections.push_back({.kind = kind, .worker = worker, .time = time, .grace = grace});
      trials.push_back(trial);
    }
  };

  at_once(FaultKind::WorkerKilled, kNever, outages);
  at_once(FaultKind::TermThenKill, kNever, can(FaultKind::WorkerKilled) ? others : outages);
  at_once(FaultKind::TermThenKill, std::max<Time>(reduced_->least_grace, 1ms), others);
  at_once(FaultKind::ConnectionLost, kNever, others);
  for (const FaultKind kind : kFaultKinds) {
    if (broker_fault_of(kind) && can(kind) && &group == &busiest())
      others.push_back({.injections = {{.kind = kind, .worker = start.worker, .time = time}}});
  }
  if (can(FaultKind::WorkerKilled)) {
    // The same worker again, each time that it is back.
    const Time cycle = scenario.groups[scenario.workers[start.worker].group].restart_after + 100ms;
    Trial trial;
    for (std::int64_t fault = 0; fault < reduced_->faults; ++fault) {
      trial.injections.push_back(
          {.kind = FaultKind::WorkerKilled, .worker = start.worker, .time = time + fault * cycle});
      if (fault > 0) outages.push_back(trial);
    }
  }
  for (const FaultKind kind : {FaultKind::ChildKilled, FaultKind::Poison, FaultKind::WorkerPoison}) {
    if (can(kind))
      others.push_back(
          {.injections = {{.kind = kind, .worker = start.worker, .time = time, .message = start.message}}});
  }
}

std::vector<std::vector<Trial>> LoadTrials::rounds(const CheckOptions& options) const {
  std::vector<std::vector<Trial>> rounds;
  if (reduced_->faults == 0) return rounds;
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    const std::vector<std::size_t> moments =
        moments_of(groups_[group], reduced_->scenario.groups[group].restart_after);
    rounds.resize(std::max(rounds.size(), 2 * moments.size()));
    for (std::size_t rank = 0; rank < moments.size(); ++rank)
      add_trials(groups_[group], moments[rank], options, rounds[2 * rank], rounds[2 * rank + 1]);
  }
  return rounds;
}

}  // namespace acksim::check

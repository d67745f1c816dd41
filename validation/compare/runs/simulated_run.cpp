#include <algorithm>
#include <set>

#include "study/simulation/simulation.hpp"
#include "validation/compare/runs/observed_run.hpp"
#include "validation/import/interrupt.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kExecutionsOfALoop = 5;
constexpr std::size_t kExecutionsOfARound = 8;
constexpr std::size_t kLeastEffortAllowed = 16'000;  // A few jobs may lie among days of polls.
constexpr Time kSampleLag = 250ms;
constexpr Time kUnackedLag = 1s;  // The broker's statistics of consumers are refreshed less often.

/// Reads a simulated queue whenever the real one was read, and notes its extremes at about that time.
class DepthProbes {
 public:
  DepthProbes(const Scenario& scenario, std::span<const Probe> probes)
      : probes_(probes), readings_(probes.size()), levels_(2 * scenario.queues.size() + 2) {
    for (std::size_t index = 0; index < probes.size(); ++index)
      levels_[2 * probes[index].queue + (probes[index].unacked ? 1 : 0)].probes.push_back(index);
    for (Level& level : levels_)
      std::ranges::sort(level.probes, {}, [&](std::size_t index) { return probes[index].time; });
  }

  void change(const Fact& depth) {
    for (const std::size_t unacked : {0U, 1U}) {
      Level& own = levels_[2 * std::size_t{depth.queue} + unacked];
      Level& all = levels_[levels_.size() - 2 + unacked];
      const double count = unacked == 0 ? depth.ready : depth.unacked;
      hold(all, depth.time, all.count + count - own.count);
      hold(own, depth.time, count);
    }
  }

  std::vector<Reading> finish() {
    for (Level& level : levels_) hold(level, kNever, 0);
    return std::move(readings_);
  }

 private:
  struct Level {
    std::vector<std::size_t> probes;  // In order of time.
    std::size_t first_open = 0;
    std::size_t first_unopened = 0;
    Time since = -kNever;
    double count = 0;
  };

  /// A real run drifts from a simulated one as it goes on, but only so far.
  static Time play(const Probe& probe) { return kSampleLag + std::min<Time>(abs(probe.time) / 50, 2s); }

  /// The level has held its count until now, and then takes the next.
  void hold(Level& level, Time now, double next) {
    for (; level.first_unopened < level.probes.size(); ++level.first_unopened) {
      const std::size_t index = level.probes[level.first_unopened];
      const Probe& probe = probes_[index];
      if (probe.time - play(probe) - (probe.unacked ? kUnackedLag : 0ns) > now) break;
      readings_[index] = {level.count};
    }
    for (std::size_t open = level.first_open; open < level.first_unopened; ++open) {
      const Probe& probe = probes_[level.probes[open]];
      Reading& reading = readings_[level.probes[open]];
      if (level.since > probe.time + play(probe)) {
        level.first_open = open + 1;
        continue;
      }
      if (level.since <= probe.time) reading.value = level.count;
      reading.low = std::min(reading.low, level.count);
      reading.high = std::max(reading.high, level.count);
    }
    level.since = now;
    level.count = next;
  }

  std::span<const Probe> probes_;
  std::vector<Reading> readings_;
  std::vector<Level> levels_;
};

/// Keeps the attempts table of a simulated run, and what that does not show.
class RunRecorder final : public Observer {
 public:
  RunRecorder(const Scenario& scenario, const View& view)
      : depths(scenario, view.probes),
        view_(view),
        awaited_(static_cast<std::size_t>(std::ranges::count(view.messages, true))),
        recorder_([this](std::span<const Attempt> rows) {
          if (!view_.shows(rows.front().message)) return;
          attempts.insert(attempts.end(), rows.begin(), rows.end());
          ++settled_;
        }) {}

  void note(const Fact& fact) override {
    if (fact.kind == FactKind::Depth && !view_.probes.empty()) depths.change(fact);
    if (view_.totals_only) return;
    recorder_.note(fact);
    if (fact.kind == FactKind::Started) ++executions_;
    if (fact.kind == FactKind::Published) ++published_;
    if (fact.kind == FactKind::WorkerReady) subscribers.insert(fact.worker);
    if (fact.kind == FactKind::Stored) states.emplace_back(fact.message, fact.state);
  }

  [[nodiscard]] Interest interest() const override {
    using enum FactKind;
    const Interest of_depths{view_.probes.empty() ? FactKinds{} : FactKinds{Depth}};
    if (view_.totals_only) return of_depths;
    return of_depths | recorder_.interest() | Interest{{Published, Started, WorkerReady, Stored}};
  }

  [[nodiscard]] bool has_seen_enough() const override {
    ++rounds_;
    return overflowed() || (awaited_ > 0 && settled_ == awaited_);
  }
  [[nodiscard]] bool overflowed() const {
    return std::max(executions_, published_) > view_.most_executions ||
           effort() > std::max(view_.most_executions, kLeastEffortAllowed);
  }

  [[nodiscard]] std::size_t effort() const {
    return (rounds_ - std::min<std::size_t>(rounds_, 1)) * kExecutionsOfARound;
  }

  std::vector<Attempt> attempts;
  std::vector<std::pair<std::uint32_t, TaskState>> states;
  DepthProbes depths;
  std::set<WorkerId> subscribers;

 private:
  const View& view_;
  std::size_t awaited_;
  std::size_t settled_ = 0;
  std::size_t executions_ = 0;
  std::size_t published_ = 0;
  mutable std::size_t rounds_ = 0;  // Of a few hundred events. A stuck run has them without any execution.
  AttemptRecorder recorder_;
};

}  // namespace

ObservedRun simulate(const Scenario& scenario, std::int64_t replication, const View& view,
                     const std::atomic<bool>* interrupt) {
  RunRecorder recorder{scenario, view};
  Simulation simulation{scenario, interrupt};
  const RunResult& result = view.totals_only && view.probes.empty() ? simulation.run(replication)
                                                                    : simulation.run(replication, recorder);
  stop_if_raised(interrupt);
  if (view.totals_only) return {.result = result, .depths = recorder.depths.finish()};

  ObservedRun summary = observe(scenario, std::move(recorder.attempts), view);
  summary.ready_at_end = result[Metric::Ready];
  summary.subscribers = static_cast<double>(recorder.subscribers.size());
  summary.depths = recorder.depths.finish();
  summary.effort = recorder.effort();
  summary.cut_short = recorder.overflowed();
  for (ObservedMessage& message : summary.messages) {
    if (message.rows == 0) continue;
    const Attempt& last = summary.attempts[message.first_row + message.rows - 1];
    message.fate = last.fate;
    message.state = TaskState::Pending;
    message.loops = message.rows >= kExecutionsOfALoop &&
                    (last.fate == Fate::Unfinished || began(last) > result.ending.time * 3 / 4) &&
                    result.ending.stop != Stop::Done;
  }
  for (const auto& [number, state] : recorder.states) {
    if (number <= summary.messages.size()) summary.messages[number - 1].state = state;
  }
  return summary;
}

}  // namespace acksim::validation

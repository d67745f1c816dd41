#include "validation/compare/observed_run.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "models/contract/kinds.hpp"
#include "sim/random.hpp"
#include "study/metrics/measure.hpp"
#include "study/simulation/simulation.hpp"
#include "validation/import/interrupt.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kOpeningExecutions = 2;
constexpr std::size_t kExecutionsOfALoop = 5;
constexpr Time kNearTie =
    5ms;  // Overlapping executions that start this close may be recorded either way round.

Token extended(Token token, std::uint64_t value) { return Random{token}.keyed(value)() | 1U; }

/// Keeps what the attempts table does not show of a simulated run.
class RunRecorder final : public Observer {
 public:
  RunRecorder(const Scenario& scenario, const View& view)
      : view_(view),
        awaited_(static_cast<std::size_t>(std::ranges::count(view.messages, true))),
        recorder_([this](std::span<const Attempt> rows) {
          if (!view_.shows(rows.front().message)) return;
          attempts.insert(attempts.end(), rows.begin(), rows.end());
          ++settled_;
        }) {
    if (view.depths) depths.resize(scenario.queues.size());
  }

  void note(const Fact& fact) override {
    recorder_.note(fact);
    if (fact.kind == FactKind::Started) ++executions_;
    if (fact.kind == FactKind::Published) ++published_;
    if (fact.kind == FactKind::WorkerReady) subscribers.insert(fact.worker);
    if (fact.kind == FactKind::Stored) states.emplace_back(fact.message, fact.state);
    if (fact.kind == FactKind::Depth && view_.depths)
      depths[fact.queue].push_back({fact.time, fact.ready, fact.unacked});
  }

  [[nodiscard]] bool has_seen_enough() const override {
    return overflowed() || (awaited_ > 0 && settled_ == awaited_);
  }
  [[nodiscard]] bool overflowed() const { return std::max(executions_, published_) > view_.most_executions; }

  std::vector<Attempt> attempts;
  std::vector<std::pair<std::uint32_t, TaskState>> states;
  std::vector<std::vector<Depth>> depths;
  std::set<WorkerId> subscribers;

 private:
  const View& view_;
  std::size_t awaited_;
  std::size_t settled_ = 0;
  std::size_t executions_ = 0;
  std::size_t published_ = 0;
  AttemptRecorder recorder_;
};

void hide_columns(Attempt& row, const View& view) {
  const Coverage& coverage = view.coverage;
  if (!view.by_task) row.task = 0;
  if (!coverage.published) row.published = 0ns;
  if (coverage.detail == Detail::Last && row.retries > 0) row.published = kNever;
  if (!coverage.committed) row.committed = kNever;
  if (!coverage.retries) row.retries = 0;
  if (!coverage.redelivered) row.redelivered = false;
  if (!ran(row)) return;
  if (!coverage.outcome)
    row.outcome = coverage.finished && row.finished != kNever ? Outcome::Ok : Outcome::Running;
  if (!coverage.started) row.started = kNever;
  if (!coverage.finished) row.finished = kNever;
  if (!coverage.worker) row.worker = 0;
}

/// The rows that a record of this kind would hold.
void keep_what_shows(std::vector<Attempt>& rows, const View& view) {
  std::size_t kept = 0;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    Attempt row = rows[index];
    const bool is_last = index + 1 == rows.size() || rows[index + 1].message != row.message;
    const bool cut_off = row.outcome == Outcome::Killed || row.outcome == Outcome::Running;
    if (!view.shows(row.message) || (view.coverage.detail == Detail::Last && !is_last)) continue;
    if (view.coverage.detail == Detail::Ended && cut_off) {
      if (!is_last || (kept > 0 && rows[kept - 1].message == row.message)) continue;
      row = {.message = row.message, .task = row.task, .fate = row.fate, .published = row.published};
    }
    hide_columns(row, view);
    rows[kept++] = row;
  }
  rows.resize(kept);
}

RunResult measure_any_workers(const Scenario& scenario, std::vector<Attempt> rows) {
  for (Attempt& row : rows) {
    row.queue = kNone;
    // A table does not tell unfinished from lost, so on both sides `elapsed` ends at the last finish.
    if (row.fate == Fate::Unfinished) row.fate = Fate::Lost;
    row.worker = ran(row) && !scenario.workers.empty() ? 0 : kNone;
    // `measure` counts an execution by its start, and a success by its finish.
    if (ran(row) && row.started == kNever)
      row.started = row.finished != kNever ? row.finished : row.published;
    if (row.outcome == Outcome::Ok && row.finished == kNever) row.finished = row.started;
  }
  return measure(scenario, rows);
}

void summarize_messages(ObservedRun& summary, bool in_any_order) {
  const std::vector<Attempt>& rows = summary.attempts;
  summary.messages.resize(rows.empty() ? 0 : rows.back().message);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Attempt& row = rows[index];
    ObservedMessage& message = summary.messages[row.message - 1];
    if (message.rows++ == 0) message.first_row = static_cast<std::uint32_t>(index);
    const std::uint64_t step = (std::uint64_t{row.retries} << 8U) |
                               (static_cast<unsigned>(row.outcome) << 2U) | (row.redelivered ? 2U : 0U) |
                               (row.committed != kNever ? 1U : 0U);
    message.history = in_any_order ? message.history + extended(0, step) : extended(message.history, step);
    if (message.rows <= kOpeningExecutions) message.opening = message.history;
  }
}

void summarize_times(ObservedRun& summary, std::size_t tasks) {
  std::vector<double> latency;
  std::vector<double> wait;
  std::vector<double> arrivals;
  std::vector<std::vector<double>> durations(tasks);
  for (std::uint32_t number = 1; number <= summary.messages.size(); ++number) {
    Time success = kNever;
    const std::span rows = summary.rows_of(number);
    for (const Attempt& row : rows) {
      if (row.outcome != Outcome::Ok || row.finished == kNever) continue;
      success = std::min(success, row.finished);
      summary.last_finish = std::max(summary.last_finish, seconds(row.finished));
      if (row.started != kNever) durations[row.task].push_back(seconds(row.finished - row.started));
    }
    if (rows.empty() || rows.front().published == kNever) continue;
    const Attempt& first = rows.front();
    arrivals.push_back(seconds(first.published));
    if (first.started != kNever) wait.push_back(seconds(first.started - first.published));
    if (success != kNever) latency.push_back(seconds(success - first.published));
  }
  summary.latency = Sample{std::move(latency)};
  summary.wait = Sample{std::move(wait)};
  summary.arrivals = Sample{std::move(arrivals)};
  for (std::vector<double>& task : durations) summary.durations.emplace_back(std::move(task));
}

std::vector<std::uint32_t> in_order_of_start(std::span<const Attempt> rows) {
  std::vector<std::pair<Time, std::uint32_t>> starts;
  starts.reserve(rows.size());
  for (std::uint32_t index = 0; index < rows.size(); ++index) {
    if (ran(rows[index]) && began(rows[index]) != kNever) starts.emplace_back(began(rows[index]), index);
  }
  std::ranges::stable_sort(starts, {}, &std::pair<Time, std::uint32_t>::first);
  std::vector<std::uint32_t> order(starts.size());
  std::ranges::transform(starts, order.begin(), &std::pair<Time, std::uint32_t>::second);
  return order;
}

std::vector<std::uint32_t> predecessors_in(std::span<const Attempt> rows,
                                           std::span<const std::uint32_t> order) {
  std::vector<std::uint32_t> before(rows.size(), kNone);
  std::vector<std::uint32_t> latest;
  for (const std::uint32_t index : order) {
    const WorkerId worker = rows[index].worker;
    if (worker == kNone) continue;
    if (worker >= latest.size()) latest.resize(worker + 1, kNone);
    before[index] = std::exchange(latest[worker], index);
  }
  return before;
}

void summarize_order(ObservedRun& summary) {
  const std::vector<Attempt>& rows = summary.attempts;
  const std::vector<std::uint32_t> order = in_order_of_start(rows);
  const std::vector<std::uint32_t> before = predecessors_in(rows, order);

  std::vector<bool> tied(rows.size());
  std::vector<double> gaps;
  for (const std::uint32_t index : order) {
    if (before[index] == kNone) continue;
    const Attempt& row = rows[index];
    const Attempt& earlier = rows[before[index]];
    if (earlier.finished > began(row)) {
      if (began(row) - began(earlier) < kNearTie) tied[index] = tied[before[index]] = true;
    } else if (row.published < earlier.finished) {
      gaps.push_back(seconds(began(row) - earlier.finished));
    }
  }
  summary.gaps = Sample{std::move(gaps)};

  std::vector<std::uint32_t> turns(summary.messages.size());
  std::uint32_t turn = 0;
  for (std::size_t number = 0; number < summary.messages.size(); ++number) {
    ObservedMessage& message = summary.messages[number];
    if (message.rows > 0 && ran(rows[message.first_row])) turns[number] = turn++;
    for (std::uint32_t step = 0; step < std::min<std::size_t>(message.rows, kOpeningExecutions); ++step) {
      const std::uint32_t index = message.first_row + step;
      const bool unsure = !ran(rows[index]) || tied[index] || (before[index] != kNone && tied[before[index]]);
      message.order =
          unsure ? 0 : extended(message.order, before[index] == kNone ? 0 : rows[before[index]].message);
      if (unsure) break;
    }
  }

  double place = 0;
  for (const std::uint32_t index : order) {
    const std::uint32_t number = rows[index].message - 1;
    if (index == summary.messages[number].first_row) summary.overtaking += std::abs(place++ - turns[number]);
  }
  summary.overtaking /= std::max(place, 1.0);
}

std::vector<double> split_of(std::span<const Attempt> rows) {
  std::vector<double> split;
  for (const Attempt& row : rows) {
    if (!ran(row) || row.worker == kNone) continue;
    if (row.worker >= split.size()) split.resize(row.worker + 1);
    ++split[row.worker];
  }
  std::erase(split, 0.0);
  std::ranges::sort(split, std::greater{});
  return split;
}

}  // namespace

std::span<const Attempt> ObservedRun::rows_of(std::uint32_t message) const {
  if (message > messages.size()) return {};
  return std::span{attempts}.subspan(messages[message - 1].first_row, messages[message - 1].rows);
}

std::vector<std::uint32_t> predecessors(std::span<const Attempt> rows) {
  return predecessors_in(rows, in_order_of_start(rows));
}

ObservedRun observe(const Scenario& scenario, std::vector<Attempt> attempts, const View& view) {
  if (!std::ranges::is_sorted(attempts, {}, &Attempt::message))
    std::ranges::stable_sort(attempts, {}, &Attempt::message);
  keep_what_shows(attempts, view);
  ObservedRun summary{.attempts = std::move(attempts)};
  summary.result = measure_any_workers(scenario, summary.attempts);
  summarize_messages(summary, view.copies_race || !view.coverage.started);
  summarize_times(summary, view.by_task ? scenario.tasks.size() : 1);
  summarize_order(summary);
  summary.split = split_of(summary.attempts);
  return summary;
}

ObservedRun simulate(const Scenario& scenario, std::int64_t replication, const View& view,
                     const std::atomic<bool>* interrupt) {
  RunRecorder recorder{scenario, view};
  Simulation simulation{scenario, interrupt};
  const RunResult& result = simulation.run(replication, recorder);
  stop_if_raised(interrupt);

  ObservedRun summary = observe(scenario, std::move(recorder.attempts), view);
  summary.ready_at_end = result[Metric::Ready];
  summary.subscribers = static_cast<double>(recorder.subscribers.size());
  summary.depths = std::move(recorder.depths);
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

#include "validation/compare/runs/observed_run.hpp"

#include <algorithm>
#include <cmath>

#include "sim/random.hpp"
#include "study/metrics/measure.hpp"
#include "validation/compare/runs/dispatch.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kOpeningExecutions = 2;

Token extended(Token token, std::uint64_t value) { return Random{token}.keyed(value)() | 1U; }

void hide_columns(Attempt& row, const View& view) {
  const Coverage& coverage = view.coverage;
  if (!view.by_task) row.task = 0;
  if (!coverage.published) row.published = 0ns;
  if (coverage.detail == Detail::Last && row.retries > 0) row.published = kNever;
  if (!coverage.committed) row.committed = kNever;
  if (!coverage.retries) row.retries = 0;
  if (!coverage.redelivered) row.redelivered = false;
  if (!ran(row)) return;
  if (!view.tells_timeouts && row.outcome == Outcome::Timeout) row.outcome = Outcome::Failed;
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

/// Drops the messages that were alive during a gap, and counts them.
std::size_t hide_gaps(std::vector<Attempt>& rows, const View& view) {
  if (view.gaps.empty()) return 0;
  std::size_t hidden = 0;
  auto kept = rows.begin();
  for (auto first = rows.begin(), last = first; first != rows.end(); first = last) {
    last = std::find_if(first, rows.end(), [&](const Attempt& row) { return row.message != first->message; });
    const Time born = std::min(first->published, began(*first));
    const Time done = is_open(*std::prev(last)) ? kNever : last_time_of(*std::prev(last));
    if (std::ranges::any_of(view.gaps, [&](auto gap) { return born <= gap.second && done > gap.first; })) {
      ++hidden;
    } else {
      kept = std::move(first, last, kept);
    }
  }
  rows.erase(kept, rows.end());
  return hidden;
}

RunResult measure_to_last_finish(const Scenario& scenario, std::span<const Attempt> rows) {
  return measure(scenario, rows, [&](Attempt row) {
    // A table does not tell unfinished from lost, so on both sides `elapsed` ends at the last finish.
    if (row.fate == Fate::Unfinished) row.fate = Fate::Lost;
    return for_measuring(scenario, row);
  });
}

void summarize_messages(ObservedRun& summary, bool in_any_order) {
  const std::vector<Attempt>& rows = summary.attempts;
  summary.messages.resize(rows.empty() ? 0 : rows.back().message);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Attempt& row = rows[index];
    ObservedMessage& message = summary.messages[row.message - 1];
    if (message.rows++ == 0) {
      message.first_row = static_cast<std::uint32_t>(index);
      message.published = row.published;
      message.started = began(row);
    }
    summary.shows_fault = summary.shows_fault || row.redelivered || row.outcome == Outcome::Killed;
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

}  // namespace

std::span<const Attempt> ObservedRun::rows_of(std::uint32_t message) const {
  if (message > messages.size()) return {};
  return std::span{attempts}.subspan(messages[message - 1].first_row, messages[message - 1].rows);
}

const ObservedMessage* ObservedRun::in_place(std::size_t task, std::size_t place) const {
  if (place >= by_task[task].size() || by_task[task][place] > messages.size()) return nullptr;
  const ObservedMessage& message = messages[by_task[task][place] - 1];
  return message.rows > 0 ? &message : nullptr;
}

Time last_time_of(const Attempt& row) {
  Time latest = -kNever;
  for (const Time time : {row.published, row.started, row.committed, row.finished})
    latest = time == kNever ? latest : std::max(latest, time);
  return latest;
}

Attempt for_measuring(const Scenario& scenario, Attempt row) {
  row.queue = kNone;
  row.worker = ran(row) && !scenario.workers.empty() ? 0 : kNone;
  // `measure` counts an execution by its start, and a success by its finish.
  if (ran(row) && row.started == kNever) row.started = row.finished != kNever ? row.finished : row.published;
  if (row.outcome == Outcome::Ok && row.finished == kNever) row.finished = row.started;
  return row;
}

ObservedRun observe(const Scenario& scenario, std::vector<Attempt> attempts, const View& view) {
  if (!std::ranges::is_sorted(attempts, {}, &Attempt::message))
    std::ranges::stable_sort(attempts, {}, &Attempt::message);
  keep_what_shows(attempts, view);
  ObservedRun summary{.attempts = std::move(attempts)};
  summary.by_task.resize(view.by_task ? scenario.tasks.size() : 1);
  for (std::uint32_t latest = 0; const Attempt& row : summary.attempts) {
    if (std::exchange(latest, row.message) != row.message) summary.by_task[row.task].push_back(row.message);
  }
  summary.hidden = hide_gaps(summary.attempts, view);
  summary.result = measure_to_last_finish(scenario, summary.attempts);
  summarize_messages(summary, view.copies_race || !view.coverage.started);
  summarize_times(summary, summary.by_task.size());
  summarize_dispatch(summary);
  return summary;
}

}  // namespace acksim::validation

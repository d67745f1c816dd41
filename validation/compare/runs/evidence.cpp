#include "validation/compare/runs/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "models/contract/description.hpp"
#include "study/metrics/measure.hpp"
#include "study/text/words.hpp"
#include "validation/compare/runs/alignment.hpp"
#include "validation/compare/runs/real_workload.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostProbes = 500;  // Of one queue's Ready or Unacked, in one run.

/// A real task's name often has its module in front: "shop.tasks.charge" for "charge".
TaskId find_task(const Scenario& scenario, const std::string& name) {
  auto found = std::ranges::find(scenario.tasks, name, &Task::name);
  if (found == scenario.tasks.end()) {
    found = std::ranges::find_if(scenario.tasks,
                                 [&](const Task& task) { return name.ends_with("." + task.name); });
  }
  return found == scenario.tasks.end() ? kNone : static_cast<TaskId>(found - scenario.tasks.begin());
}

/// Tells the scenario's task of a measured row: by its name, or else by its place among the arrivals.
class TaskMatcher {
 public:
  TaskMatcher(const Scenario& scenario, const Measurements& measurements) {
    for (const std::string& name : measurements.tasks) {
      by_name_.push_back(find_task(scenario, name));
      if (by_name_.back() == kNone && unknown_.empty()) unknown_ = name;
    }
    uses_names_ = measurements.coverage.task && unknown_.empty();
    uses_places_ = !uses_names_ && measurements.coverage.numbered && !has_random_arrivals(scenario);
  }

  [[nodiscard]] bool tells_tasks_apart() const { return uses_names_ || uses_places_; }
  [[nodiscard]] const std::string& unknown() const { return unknown_; }
  [[nodiscard]] std::vector<TaskId> by_name() const { return uses_names_ ? by_name_ : std::vector<TaskId>{}; }

  [[nodiscard]] TaskId operator()(const Attempt& row, const ObservedRun& predicted) const {
    if (uses_names_ && row.task != kNone) return by_name_[row.task];
    const std::span rows = predicted.rows_of(row.message);
    return rows.empty() ? 0 : rows.front().task;
  }

 private:
  std::vector<TaskId> by_name_;
  std::string unknown_;
  bool uses_names_ = false;
  bool uses_places_ = false;
};

Time end_of(const MeasuredRun& run) {
  Time end{};
  for (const Attempt& row : run.attempts) end = std::max(end, last_time_of(row));
  for (const DepthSample& sample : run.depths) end = std::max(end, sample.time);
  return end;
}

/// Whether the recording of a live service stopped while some of its work went on.
bool breaks_off(const MeasuredRun& run) {
  return !run.traces.empty() && !run.complete && std::ranges::any_of(run.attempts, [](const Attempt& row) {
    return row.fate == Fate::Unfinished && is_open(row);
  });
}

/// On the scenario's clock, and with the time that stands in for a publish before the recording.
Attempt as_compared(Attempt row, const RealRun& run) {
  if (row.published == kNever) row.published = run.source->trace_of(row.message).carried_over;
  return shifted(row, run.shift);
}

/// Hides, on both sides, what was under way when the recording of a live service began.
void hide_carried_over(RealRun& run) {
  Time last = -kNever;
  for (const MessageTrace& trace : run.source->traces) {
    if (trace.carried_over != kNever) last = std::max(last, trace.carried_over);
  }
  if (last != -kNever) run.view.gaps.emplace_back(-kNever, last + run.shift);
}

/// Leaves out, on both sides, the messages that ended but have a hole in their history.
void hide_incomplete(RealRun& run, std::span<const Attempt> rows) {
  for (const Attempt& row : rows) {
    if (row.fate == Fate::Unfinished || !run.source->trace_of(row.message).is_incomplete) continue;
    if (run.view.messages.empty()) run.view.messages.assign(rows.back().message, true);
    run.view.messages[row.message - 1] = false;
  }
}

/// Adds an even choice of the run's samples to the probes, and returns their counts.
std::vector<double> add_probes(std::vector<Probe>& probes, const Scenario& scenario, const RealRun& run,
                               std::vector<std::string>& notes) {
  std::map<std::pair<std::string_view, bool>, std::vector<const DepthSample*>> series;
  for (const DepthSample& sample : run.source->depths)
    series[{sample.queue, sample.unacked}].push_back(&sample);
  std::vector<std::pair<Probe, double>> chosen;
  for (const auto& [key, samples] : series) {
    const auto queue = std::ranges::find(scenario.queues, key.first, &QueueSettings::name);
    if (queue == scenario.queues.end() && !key.first.empty()) {
      const std::string note =
          fmt::format("the scenario has no queue {}, so its depth is not compared", excerpt(key.first));
      if (!run.source->has_events && std::ranges::count(notes, note) == 0) notes.push_back(note);
      continue;
    }
    for (std::size_t index = 0; index < samples.size(); index += 1 + samples.size() / kMostProbes) {
      chosen.push_back({{samples[index]->time + run.shift,
                         static_cast<QueueId>(queue - scenario.queues.begin()), key.second},
                        static_cast<double>(samples[index]->count)});
    }
  }
  std::ranges::stable_sort(chosen, {}, [](const auto& each) { return each.first.time; });
  std::vector<double> counts(probes.size(), NAN);
  for (const auto& [probe, count] : chosen) {
    probes.push_back(probe);
    counts.push_back(count);
  }
  return counts;
}

/// Counts all rows of long runs, and finds how far a simulation must go to have as many.
void add_totals(Evidence& evidence, const Scenario& scenario) {
  Totals& totals = evidence.totals.emplace(Totals{.view = evidence.view});
  totals.view.totals_only = true;
  totals.view.by_task = !evidence.tasks.empty();
  Time end{};
  for (RealRun& run : evidence.runs) {
    const MeasuredRun& source = *run.source;
    run.totals.emplace().result = measure(scenario, source.attempts, [&](Attempt row) {
      row.task = totals.view.by_task && row.task != kNone ? evidence.tasks[row.task] : 0;
      if (!evidence.view.coverage.published) row.published = 0ns;
      return for_measuring(scenario, as_compared(row, run));
    });
    const auto messages = static_cast<std::size_t>(run.totals->result[Metric::Published]);
    run.missing = std::max(run.missing, source.messages.size() - messages);
    totals.messages = std::max(totals.messages, messages);
    totals.has_holes = totals.has_holes || messages < source.messages.size() || !source.gaps.empty();
    totals.is_cut = totals.is_cut || source.attempts.empty() || breaks_off(source);
    end = std::max(end, end_of(source) + run.shift);
  }
  double stated = 0;
  for (const Task& task : scenario.tasks)
    stated += task.count == kUnlimited ? 0 : static_cast<double>(task.count);
  const bool goes_on = scenario.until == kNever ? stated > 1.1 * static_cast<double>(totals.messages)
                                                : scenario.until > end + end / 20;
  if (goes_on && evidence.rows > 0)
    evidence.notes.push_back(
        fmt::format("the records end at {}, so the scenario is compared up to then", text::duration(end)));
  totals.is_cut = totals.is_cut || goes_on;
  totals.until = std::min(scenario.until, totals.is_cut ? std::max<Time>(end, 1ms) : 2 * end + 1min);
}

/// Where the process that ran a task timed it, that is its length. The stamps also span the way there and
/// back.
void use_runtimes(RealRun& run) {
  if (run.source->traces.empty()) return;
  std::vector<std::vector<double>> lengths(run.summary.durations.size());
  for (const Attempt& row : run.summary.attempts) {
    if (row.outcome != Outcome::Ok || row.started == kNever || row.finished == kNever) continue;
    const Time runtime = run.source->trace_of(row.message).runtime;
    lengths[row.task].push_back(seconds(runtime != kNever ? runtime : row.finished - row.started));
  }
  for (std::size_t task = 0; task < lengths.size(); ++task)
    run.summary.durations[task] = Sample{std::move(lengths[task])};
}

void add_records(RealRun& run) {
  use_runtimes(run);
  for (std::size_t index = 0; index < run.summary.messages.size(); ++index) {
    ObservedMessage& message = run.summary.messages[index];
    if (message.rows == 0) continue;
    const MessageRecord& record = run.source->messages[index];
    const bool succeeded =
        run.view.coverage.outcome && run.summary.attempts[message.first_row].fate == Fate::Succeeded;
    message.fate = succeeded ? Fate::Succeeded : record.fate;
    message.state = record.state;
  }
  if (run.source->complete && !run.source->consumers.empty())
    run.summary.subscribers = static_cast<double>(run.source->consumers.size());
  if (run.source->ready_at_end) run.summary.ready_at_end = static_cast<double>(*run.source->ready_at_end);
}

}  // namespace

Evidence gather_evidence(const Scenario& scenario, const Measurements& measurements,
                         std::span<const MeasuredRun* const> runs, std::uint32_t opening,
                         const std::atomic<bool>* interrupt) {
  if (scenario.tasks.empty())
    throw InputError{"the scenario has no task", "add the [tasks.NAME] that was run"};
  const TaskMatcher matcher{scenario, measurements};
  Evidence evidence{.measurements = &measurements,
                    .view = {.coverage = measurements.coverage,
                             .by_task = scenario.tasks.size() == 1 || matcher.tells_tasks_apart(),
                             .copies_race = !Description{scenario}.broker.notices_deaths},
                    .tasks = matcher.by_name()};
  evidence.view.coverage.redelivered &= !measurements.may_miss_receipts;
  const auto opening_rows = [opening](const MeasuredRun& run) {
    return std::span{run.attempts.begin(),
                     std::ranges::upper_bound(run.attempts, opening, {}, &Attempt::message)};
  };
  evidence.view.tells_timeouts = std::ranges::any_of(runs, [&](const MeasuredRun* run) {
    return std::ranges::count(opening_rows(*run), Outcome::Timeout, &Attempt::outcome) > 0;
  });
  bool is_long = false;
  for (const MeasuredRun* run : runs) {
    evidence.rows = std::max(evidence.rows, opening_rows(*run).size());
    is_long = is_long || run->messages.size() > opening;
  }
  if (is_long) evidence.view.messages.assign(opening, true);
  evidence.view.most_executions = (is_long ? 40 : 4) * evidence.rows + 50'000;
  if (!evidence.view.by_task && evidence.rows > 0) {
    evidence.notes.push_back(
        matcher.unknown().empty()
            ? "the measurements name no tasks, so all tasks are compared as one"
            : fmt::format("the scenario has no task {}, so all tasks are compared as one",
                          excerpt(matcher.unknown())));
  }

  const ObservedRun predicted = simulate(scenario, 1, evidence.view, interrupt);
  std::vector<Probe> probes;
  std::vector<std::vector<double>> counts;
  for (const MeasuredRun* source : runs) {
    RealRun run{.source = source,
                .view = evidence.view,
                .shift = shift_of(scenario, *source, evidence, predicted, interrupt)};
    std::vector<Attempt> rows;
    for (const Attempt& row : opening_rows(*source)) {
      rows.push_back(as_compared(row, run));
      rows.back().task = matcher(row, predicted);
    }
    // Messages that came and went in a gap have no row, and so the later ones have other numbers.
    if (source->gaps.empty()) find_missing(run, scenario, rows, predicted, interrupt);
    if (source->gaps.empty()) hide_incomplete(run, rows);
    for (const auto& [from, to] : source->gaps) run.view.gaps.emplace_back(from + run.shift, to + run.shift);
    run.view.coverage.numbered = run.view.coverage.numbered && (run.view.gaps.empty() || !source->renumbered);
    hide_carried_over(run);
    if (breaks_off(*source)) run.view.gaps.emplace_back(end_of(*source) + run.shift, kNever);
    // With all in view, a simulation that goes far past the run has differed already.
    if (run.view.messages.empty()) run.view.most_executions = 4 * evidence.rows + 2000;
    run.summary = observe(scenario, std::move(rows), run.view);
    add_records(run);
    run.drift = drift_of(scenario, run, predicted);
    counts.push_back(add_probes(probes, scenario, run, evidence.notes));
    evidence.runs.push_back(std::move(run));
  }

  if (is_long || evidence.rows == 0) add_totals(evidence, scenario);
  (evidence.totals ? evidence.totals->view : evidence.view).probes = probes;
  for (std::size_t index = 0; RealRun & run : evidence.runs) {
    // A simulation stops once the messages that show are settled, and so has no later depths.
    if (!run.totals && !run.view.messages.empty()) counts[index].clear();
    counts[index].resize(probes.size(), NAN);
    run.view.probes = evidence.view.probes;
    for (const double count : counts[index++])
      (run.totals ? *run.totals : run.summary).depths.push_back({count});
  }
  return evidence;
}

RealRun narrowed(const Scenario& scenario, const RealRun& run, std::uint32_t first, std::uint32_t last) {
  RealRun part{.source = run.source, .view = run.view, .shift = run.shift};
  part.view.probes.clear();
  part.view.messages.assign(std::min<std::size_t>(last, run.summary.messages.size()), false);
  std::vector<Attempt> rows;
  for (const Attempt& row : run.summary.attempts) {
    if (row.message < first || row.message > last) continue;
    part.view.messages[row.message - 1] = true;
    rows.push_back(row);
  }
  part.summary = observe(scenario, std::move(rows), part.view);
  add_records(part);
  return part;
}

RealRun opening_of(const Scenario& scenario, const RealRun& run, std::uint32_t messages) {
  return run.summary.messages.size() > messages ? narrowed(scenario, run, 1, messages) : run;
}

}  // namespace acksim::validation

#include "validation/compare/runs/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "models/contract/description.hpp"
#include "models/workload/lineage.hpp"
#include "study/metrics/measure.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"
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

Time first_time(std::span<const Attempt> rows, const Coverage& coverage) {
  Time first = kNever;
  for (const Attempt& row : rows) first = std::min(first, coverage.published ? row.published : began(row));
  return first;
}

/// What moves the run's times onto the scenario's clock.
Time shift_of(const Scenario& scenario, const MeasuredRun& run, const Measurements& measurements,
              const ObservedRun& predicted) {
  const Time real = first_time(run.attempts, measurements.coverage);
  const Time expected = first_time(predicted.attempts, measurements.coverage);
  if (real == kNever || expected == kNever) return 0ns;
  // Small times may still be those of some other clock, such as the seconds since a machine booted.
  const Time leeway = 1s + (has_random_arrivals(scenario) ? from_seconds(predicted.arrivals.median()) : 0ns);
  return measurements.anchored && abs(real - expected) <= leeway ? 0ns : expected - real;
}

/// Whether a scenario that draws its number of messages may well have had so few.
bool may_have_only(const Scenario& scenario, const View& view, std::size_t messages, std::size_t predicted,
                   const std::atomic<bool>* interrupt) {
  constexpr std::int64_t kRuns = 24;
  constexpr double kDeviations = 5;
  std::vector<double> counts{static_cast<double>(predicted)};
  const bool is_near = predicted < 50 + 20 * messages;
  for (std::int64_t run = 2; is_near && run <= kRuns && is_random(scenario); ++run) {
    counts.push_back(static_cast<double>(simulate(scenario, run, view, interrupt).messages.size()));
    if (counts.back() <= static_cast<double>(messages)) return true;
  }
  const Sample sample{std::move(counts)};
  return static_cast<double>(messages) >= sample.quantile(0) - kDeviations * sample.deviation();
}

/// Narrows the view to the messages that have a record, if some that the prediction runs have none.
void find_missing(RealRun& run, const Scenario& scenario, std::span<const Attempt> rows,
                  const ObservedRun& predicted, const std::atomic<bool>* interrupt) {
  if (run.source->complete || rows.empty()) return;
  std::vector<bool> present(rows.back().message);
  for (const Attempt& row : rows) present[row.message - 1] = true;

  std::size_t absent = 0;
  std::size_t missing = 0;
  for (std::uint32_t number = 1; number <= predicted.messages.size(); ++number) {
    if (number <= present.size() && present[number - 1]) continue;
    ++absent;
    missing += !predicted.rows_of(number).empty() && ran(predicted.rows_of(number).front()) ? 1 : 0;
  }
  if (absent == 0 ||
      (std::ranges::count(present, false) == 0 &&
       may_have_only(scenario, run.view, present.size(), predicted.messages.size(), interrupt)))
    return;
  run.missing = missing;
  run.view.messages = std::move(present);
}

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

Attempt shifted(Attempt row, Time shift) {
  for (Time* time : {&row.published, &row.started, &row.committed, &row.finished}) {
    if (*time != kNever) *time += shift;
  }
  return row;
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
      return for_measuring(scenario, shifted(row, run.shift));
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

void add_records(RealRun& run) {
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
  const auto opening_rows = [opening](const MeasuredRun& run) {
    return std::span{run.attempts.begin(),
                     std::ranges::upper_bound(run.attempts, opening, {}, &Attempt::message)};
  };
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
                .shift = shift_of(scenario, *source, measurements, predicted)};
    std::vector<Attempt> rows;
    for (const Attempt& row : opening_rows(*source)) {
      rows.push_back(shifted(row, run.shift));
      rows.back().task = matcher(row, predicted);
    }
    // Messages that came and went in a gap have no row, and so the later ones have other numbers.
    if (source->gaps.empty()) find_missing(run, scenario, rows, predicted, interrupt);
    for (const auto& [from, to] : source->gaps) run.view.gaps.emplace_back(from + run.shift, to + run.shift);
    run.view.coverage.numbered = run.view.coverage.numbered && (run.view.gaps.empty() || !source->renumbered);
    if (breaks_off(*source)) run.view.gaps.emplace_back(end_of(*source) + run.shift, kNever);
    // With all in view, a simulation that goes far past the run has differed already.
    if (run.view.messages.empty()) run.view.most_executions = 4 * evidence.rows + 2000;
    run.summary = observe(scenario, std::move(rows), run.view);
    add_records(run);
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

#include "validation/compare/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "models/contract/description.hpp"
#include "models/workload/lineage.hpp"
#include "study/text/words.hpp"
#include "validation/compare/ensemble.hpp"

namespace acksim::validation {
namespace {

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

/// Narrows the view to the messages that have a record, if some that the prediction runs have none.
void find_missing(RealRun& run, const Scenario& scenario, const ObservedRun& predicted) {
  if (run.source->complete) return;
  std::vector<bool> present(run.source->messages.size());
  for (const Attempt& row : run.source->attempts) present[row.message - 1] = true;

  std::size_t absent = 0;
  for (std::uint32_t number = 1; number <= predicted.messages.size(); ++number) {
    if (number <= present.size() && present[number - 1]) continue;
    ++absent;
    run.missing += !predicted.rows_of(number).empty() && ran(predicted.rows_of(number).front()) ? 1 : 0;
  }
  const bool count_is_random =
      has_random_arrivals(scenario) && (std::ranges::count(scenario.tasks, kUnlimited, &Task::count) > 0 ||
                                        workload::has_follow_ups(scenario));
  constexpr double kDeviations = 6;  // The difference of two Poisson counts stays within this many roots.
  const bool by_chance =
      count_is_random && std::ranges::count(present, false) == 0 &&
      static_cast<double>(absent) <= kDeviations * std::sqrt(static_cast<double>(predicted.messages.size()));
  if (by_chance) {
    run.missing = 0;
  } else if (absent > 0) {
    run.view.messages = std::move(present);
  }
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

std::vector<CellRuns> runs_by_cell(const Document& document, const Measurements& measurements,
                                   const std::string& chose) {
  const std::size_t chosen = chose.empty() ? 0 : document.find_cell(chose);
  const bool has_cells =
      std::ranges::any_of(measurements.runs, [](const MeasuredRun& run) { return !run.cell.empty(); });
  if (!has_cells && chose.empty() && document.cell_count() > 1) {
    throw InputError{
        {document.name()},
        fmt::format("it has {} cases, and the measurements do not say which was run", document.cell_count()),
        fmt::format("name it, as in --case {}", excerpt(document.cell(0).name))};
  }
  if (!has_cells) {
    CellRuns all{.cell = chosen};
    for (const MeasuredRun& run : measurements.runs) all.runs.push_back(&run);
    return {all};
  }

  std::map<std::size_t, CellRuns> cells;
  const bool has_one_cell =
      document.cell_count() == 1 && std::ranges::count(measurements.runs, measurements.runs.front().cell,
                                                       &MeasuredRun::cell) == std::ssize(measurements.runs);
  for (const MeasuredRun& run : measurements.runs) {
    const std::size_t cell = has_one_cell ? 0 : document.find_cell(run.cell);
    if (!chose.empty() && cell != chosen) continue;
    cells[cell].cell = cell;
    cells[cell].runs.push_back(&run);
  }
  if (cells.empty()) return {CellRuns{.cell = chosen}};
  std::vector<CellRuns> result;
  result.reserve(cells.size());
  for (auto& [index, cell] : cells) result.push_back(std::move(cell));
  return result;
}

Evidence gather_evidence(const Scenario& scenario, const Measurements& measurements,
                         std::span<const MeasuredRun* const> runs, const std::atomic<bool>* interrupt) {
  if (scenario.tasks.empty())
    throw InputError{"the scenario has no task", "add the [tasks.NAME] that was run"};
  const TaskMatcher matcher{scenario, measurements};
  Evidence evidence{.measurements = &measurements,
                    .view = {.coverage = measurements.coverage,
                             .by_task = scenario.tasks.size() == 1 || matcher.tells_tasks_apart(),
                             .copies_race = !Description{scenario}.broker.notices_deaths}};
  for (const MeasuredRun* run : runs) {
    evidence.rows = std::max(evidence.rows, run->attempts.size());
    evidence.view.depths = evidence.view.depths || !run->depths.empty();
  }
  evidence.view.most_executions = 4 * evidence.rows + 50'000;
  if (!evidence.view.by_task) {
    evidence.notes.push_back(
        matcher.unknown().empty()
            ? "the measurements name no tasks, so all tasks are compared as one"
            : fmt::format("the scenario has no task {}, so all tasks are compared as one",
                          excerpt(matcher.unknown())));
  }

  const ObservedRun predicted = simulate(scenario, 1, evidence.view, interrupt);
  for (const MeasuredRun* source : runs) {
    RealRun run{.source = source,
                .view = evidence.view,
                .shift = shift_of(scenario, *source, measurements, predicted)};
    std::vector<Attempt> rows = source->attempts;
    for (Attempt& row : rows) {
      row.task = matcher(row, predicted);
      for (Time* time : {&row.published, &row.started, &row.committed, &row.finished}) {
        if (*time != kNever) *time += run.shift;
      }
    }
    find_missing(run, scenario, predicted);
    run.summary = observe(scenario, std::move(rows), run.view);
    add_records(run);
    evidence.runs.push_back(std::move(run));
  }
  return evidence;
}

RealRun narrowed(const Scenario& scenario, const RealRun& run, std::uint32_t first, std::uint32_t last) {
  RealRun part{.source = run.source, .view = run.view, .shift = run.shift};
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

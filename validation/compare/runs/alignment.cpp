#include "validation/compare/runs/alignment.hpp"

#include <algorithm>
#include <cmath>

#include "study/simulation/simulation.hpp"
#include "validation/compare/runs/real_workload.hpp"

namespace acksim::validation {
namespace {

Time first_time(std::span<const Attempt> rows, const Coverage& coverage) {
  Time first = kNever;
  for (const Attempt& row : rows) first = std::min(first, coverage.published ? row.published : began(row));
  return first;
}

/// Whether chance may well give `real` for a figure of which the prediction has `predicted`.
bool is_within_chance(const Scenario& scenario, const View& view, double real, double predicted,
                      const auto& read, const std::atomic<bool>* interrupt) {
  constexpr std::int64_t kRuns = 24;
  constexpr double kDeviations = 5;
  std::vector<double> values{predicted};
  for (std::int64_t run = 2; run <= kRuns && is_random(scenario); ++run) {
    values.push_back(read(simulate(scenario, run, view, interrupt)));
    if ((values.back() - real) * (predicted - real) <= 0) return true;
  }
  const Sample sample{std::move(values)};
  const double reach = kDeviations * sample.deviation();
  return real >= sample.quantile(0) - reach && real <= sample.quantile(1) + reach;
}

/// Whether a scenario that draws its number of messages may well have had so few.
bool may_have_only(const Scenario& scenario, const View& view, std::size_t messages, std::size_t predicted,
                   const std::atomic<bool>* interrupt) {
  const auto count = [](const ObservedRun& run) { return static_cast<double>(run.messages.size()); };
  return predicted < 50 + 20 * messages && is_within_chance(scenario, view, static_cast<double>(messages),
                                                            static_cast<double>(predicted), count, interrupt);
}

}  // namespace

Time shift_of(const Scenario& scenario, const MeasuredRun& run, const Evidence& evidence,
              const ObservedRun& predicted, const std::atomic<bool>* interrupt) {
  const Coverage& coverage = evidence.view.coverage;
  Time real = first_time(run.attempts, coverage);
  for (const MessageTrace& trace : run.traces) real = std::min(real, trace.carried_over);
  const Time expected = first_time(predicted.attempts, coverage);
  if (real == kNever || expected == kNever) return 0ns;
  const auto first_of = [&](const ObservedRun& one) {
    return one.attempts.empty() ? NAN : seconds(first_time(one.attempts, coverage));
  };
  // Small times may still be those of some other clock, such as the seconds since a machine booted.
  const bool is_in_place =
      evidence.measurements->anchored &&
      (abs(real - expected) <= 1s ||
       is_within_chance(scenario, evidence.view, seconds(real), seconds(expected), first_of, interrupt));
  return is_in_place ? 0ns : expected - real;
}

Attempt shifted(Attempt row, Time shift) {
  for (Time* time : {&row.published, &row.started, &row.committed, &row.finished}) {
    if (*time != kNever) *time += shift;
  }
  return row;
}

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

Time drift_of(const Scenario& scenario, const RealRun& run, const ObservedRun& predicted) {
  Time drift{};
  if (has_random_arrivals(scenario) || !run.view.coverage.numbered) return drift;
  // What a task publishes has no stated time.
  std::vector<bool> follows(run.summary.by_task.size());
  for (const Attempt& row : predicted.attempts) follows[row.task] = follows[row.task] || row.parent != 0;
  for (std::size_t task = 0; task < follows.size(); ++task) {
    if (follows[task]) continue;
    for (std::size_t place = 0; place < run.summary.by_task[task].size(); ++place) {
      const ObservedMessage* real = run.summary.in_place(task, place);
      const ObservedMessage* stated = predicted.in_place(task, place);
      if (real != nullptr && stated != nullptr && real->published != kNever && stated->published != kNever)
        drift = std::max(drift, abs(real->published - stated->published));
    }
  }
  return drift;
}

}  // namespace acksim::validation

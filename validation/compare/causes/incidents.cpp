#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/compare/causes/diagnosis.hpp"

// What happened during a run, as against how its system was set up. These read every row of a long run.
namespace acksim::validation {
namespace {

constexpr double kLeastChange = 0.05;
constexpr double kStandardErrors = 5;  // Enough for the largest of all the places where a change might be.
constexpr std::size_t kFewestJobs = 100;

struct Job {
  Time started{};
  double length = 0;
};

/// The one place at which the mean length changes most clearly, by the cumulative sum of deviations.
std::optional<Cause> change_of_length(std::span<const Job> jobs, const std::string& whose) {
  const auto count = static_cast<double>(jobs.size());
  double total = 0;
  double squares = 0;
  for (const Job& job : jobs) {
    total += job.length;
    squares += job.length * job.length;
  }
  const double mean = total / count;
  double best = kStandardErrors * std::sqrt(squares / count - mean * mean);
  std::size_t place = 0;
  double sum_at_place = 0;
  double sum = 0;
  for (std::size_t index = 0; index + kFewestJobs <= jobs.size(); sum += jobs[index++].length) {
    const auto before = static_cast<double>(index);
    if (index < kFewestJobs) continue;
    const double clarity = std::abs(sum - before * mean) / std::sqrt(before * (1 - before / count));
    if (!(clarity > best)) continue;
    best = clarity;
    place = index;
    sum_at_place = sum;
  }
  if (place == 0) return std::nullopt;
  const double earlier = sum_at_place / static_cast<double>(place);
  const double later = (total - sum_at_place) / static_cast<double>(jobs.size() - place);
  if (std::abs(later - earlier) < kLeastChange * earlier) return std::nullopt;
  return Cause{.kind = "durations",
               .sentence = fmt::format("{} took {} on average until about {}, and {} from then on", whose,
                                       text::duration(earlier), text::duration(jobs[place].started),
                                       text::duration(later))};
}

}  // namespace

std::optional<Cause> fault_cause(const Scenario& scenario, const RealRun& run, const Ensemble& ensemble) {
  if (!scenario.faults.empty() || !scenario.deploys.empty() ||
      std::ranges::any_of(ensemble.members(), &ObservedRun::shows_fault))
    return std::nullopt;
  const Attempt* first = nullptr;
  for (const Attempt& row : run.source->attempts) {
    const bool shows_fault = row.redelivered || row.outcome == Outcome::Killed;
    if (shows_fault && (first == nullptr || began(row) < began(*first))) first = &row;
  }
  if (first == nullptr) return std::nullopt;
  return Cause{
      .kind = "faults",
      .sentence = fmt::format("the run had a crash, a deploy or a lost connection, and the scenario has "
                              "none: message {} was the first to be {}",
                              first->message, first->redelivered ? "redelivered" : "killed")};
}

std::vector<Cause> late_duration_causes(const Scenario& scenario, const Evidence& evidence) {
  const RealRun& run = evidence.runs.front();
  const bool by_task = scenario.tasks.size() > 1 && !evidence.tasks.empty();
  std::vector<std::vector<Job>> jobs(by_task ? scenario.tasks.size() : 1);
  for (const Attempt& row : run.source->attempts) {
    if (row.outcome != Outcome::Ok || row.started == kNever || row.finished == kNever) continue;
    jobs[by_task && row.task != kNone ? evidence.tasks[row.task] : 0].push_back(
        {row.started + run.shift, seconds(row.finished - row.started)});
  }
  std::vector<Cause> causes;
  for (std::size_t task = 0; task < jobs.size(); ++task) {
    // A long list of times may state such a change, and so may a resource's outage or its load.
    const auto may_change = [](const Task& one) {
      return !one.uses.empty() ||
             (one.duration.kind() == Distribution::Kind::List && one.duration.values().size() >= kFewestJobs);
    };
    if (jobs[task].empty() ||
        (by_task ? may_change(scenario.tasks[task]) : std::ranges::any_of(scenario.tasks, may_change)))
      continue;
    if (auto cause = change_of_length(jobs[task], by_task ? "jobs of " + scenario.tasks[task].name : "jobs"))
      causes.push_back(std::move(*cause));
  }
  return causes;
}

}  // namespace acksim::validation

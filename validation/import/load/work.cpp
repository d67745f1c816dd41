#include "validation/import/load/work.hpp"

#include <cmath>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/import/load/lists.hpp"
#include "validation/import/load/stalls.hpp"
#include "validation/import/traces/draft.hpp"

namespace acksim::validation {
namespace {

constexpr const char* kCpu = "cpu";
constexpr int kCoresToSpare = 1000;  // Where the interpreter is the limit, and no machine.

/// What an execution must leave behind for a child to reach its limit as often as it did.
std::vector<std::int64_t> leaks_of(std::span<const double> shares, const PoolFacts& pool) {
  constexpr double kFreshChild = 38 * 1024;  // As the model has it.
  const double room = static_cast<double>(pool.memory_per_child) - kFreshChild;
  std::vector<std::int64_t> leaks(shares.size());
  if (room <= 0) return leaks;
  const double worn_out = pool.tasks_per_child > 0 ? 1 / static_cast<double>(pool.tasks_per_child) : 0;
  for (std::size_t task = 0; task < leaks.size(); ++task) {
    if (shares[task] > 2 * worn_out) leaks[task] = std::llround(room / (1 / (shares[task] - worn_out) - 0.5));
  }
  return leaks;
}

}  // namespace

TracedWork::TracedWork(const TracedRun& traced, const Measurements& trace, const PoolFacts& pool)
    : traced_(traced), pool_(pool), computes_(traced.task_names().size()), leaks_(computes_.size()) {
  if (!trace.from_celery) return;
  turnovers_ = study_turnovers(traced, pool.is_throttled);
  if (trace.skew > 0s) turnovers_.transit.reset();
  if (pool.kind.empty() && (pool.memory_per_child > 0 || pool.grows)) {
    const Stalls stalls = find_stalls(traced, pool.is_throttled);
    leaks_ = leaks_of(stalls.replaced, pool);
    if (pool.grows) fork_ = stalls.growth;
  }
  if (!pool.is_green()) contention_ = find_contention(traced, trace.workers, pool.kind == "threads");
  if (contention_) computes_ = contention_->tasks;
  if (pool.is_green() && pool.has_several_slots) computes_ = find_blocking_tasks(traced);
}

/// The events' own stamps also span the way to the child and back, which the model adds.
Time TracedWork::measured(std::uint32_t number) const {
  const Attempt* row = traced_.full_execution(number);
  if (row == nullptr || row->outcome == Outcome::Timeout) return kNever;
  const Time runtime = row->outcome == Outcome::Ok ? traced_.run().trace_of(number).runtime : kNever;
  const Time length = runtime != kNever ? std::max(0ns, runtime) : length_of(*row);
  return contention_ ? to_the_microsecond(seconds(length) / contention_->slowdowns[number]) : length;
}

/// One that a time limit stopped needs more than the limit, so that it is stopped again.
Time TracedWork::least(std::uint32_t number) const {
  const Attempt& row = traced_.rows(number).back();
  const Time end = std::min(row.finished, traced_.run().trace_of(number).ran_until);
  if (row.started == kNever || end == kNever || row.outcome == Outcome::Retry) return 0ns;
  return std::max(0ns, end - row.started) + (row.outcome == Outcome::Timeout ? 100ms : 0ms);
}

std::vector<Time> TracedWork::durations(TaskId task, std::span<const std::uint32_t> messages,
                                        const std::vector<Time>& retry_lengths) {
  constexpr std::size_t kMostForMedian = 100'000;
  std::vector<Time> durations;
  durations.reserve(messages.size());
  std::vector<Time> seen;
  for (const std::uint32_t number : messages) {
    if (durations.emplace_back(measured(number)) != kNever && seen.size() < kMostForMedian)
      seen.push_back(durations.back());
  }
  const Time usual = median_of(seen.empty() ? retry_lengths : seen);
  for (std::size_t index = 0; index < durations.size(); ++index) {
    if (durations[index] != kNever) continue;
    ++unmeasured_;
    durations[index] = std::max(usual, least(messages[index]));
  }
  if (seen.empty() && std::ranges::max(durations) == 0ns) unknown_.push_back(task);
  return durations;
}

void TracedWork::add_needs(TaskId task, Value::Table& keys) const {
  if (computes_[task]) {
    Value::Table use{{"resource", kCpu}};
    if (const double share = contention_ ? in_three_digits(contention_->share) : 1; share < 1)
      use.push_back({"share", share});
    keys.push_back({"uses", Value::table(std::move(use))});
  }
  if (leaks_[task] > 0)
    keys.push_back({"memory", Value::table({{"leak", fmt::format("{}KiB", leaks_[task])}})});
}

void TracedWork::add_shared(Keys& root, bool draws_races) const {
  // The trace's times hold these costs already.
  Value::Table timing{{"publish_gap", 0s}, {"job_overhead", 0s}};
  if (draws_races) timing.insert(timing.begin(), {"jitter", true});
  if (pool_.is_green()) timing.push_back({"greenlet_backend", 0s});
  if (turnovers_.gap) timing.push_back({"job_gap", *turnovers_.gap});
  if (turnovers_.transit) timing.push_back({"publish_to_queue", *turnovers_.transit});
  if (fork_) timing.push_back({"child_replacement", *fork_});
  root.emplace("timing", Value::table(std::move(timing)));
  if (std::ranges::count(computes_, true) == 0) return;
  const Value cores =
      contention_ && pool_.kind != "threads"
          ? Value{in_three_digits(contention_->cores * static_cast<double>(contention_->machines))}
          : Value{kCoresToSpare};
  root.emplace("resources", Value::table({{kCpu, Value::table({{"kind", "cpu"}, {"capacity", cores}})}}));
}

std::string TracedWork::names_of(const std::vector<bool>& tasks) const {
  std::vector<std::string> names;
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    if (tasks[task]) names.push_back(traced_.task_names()[task]);
  }
  return text::printable(text::listed(names));
}

void TracedWork::add_notes(std::vector<std::string>& notes) const {
  for (const TaskId task : unknown_) {
    notes.push_back(fmt::format("no execution of {} shows its length: its duration is 0s until you state it",
                                excerpt(traced_.task_names()[task])));
  }
  if (unmeasured_ > 0) {
    notes.push_back(
        fmt::format("the trace does not show the full duration of {}; each takes its task's median, or the "
                    "time that it is known to have run",
                    text::counted(unmeasured_, "message")));
  }
  if (contention_) {
    notes.push_back(fmt::format(
        "{} took longer when more ran at once; the scenario has the durations of running alone, and adds the "
        "wait for {}",
        names_of(computes_),
        pool_.kind == "threads" ? "each worker's interpreter lock"
                                : "resources.cpu, whose capacity you must raise if you add machines"));
  } else if (const std::string names = names_of(computes_); !names.empty()) {
    notes.push_back(
        fmt::format("a worker did nothing else while {} ran, so it is taken to keep the CPU busy", names));
  }
  std::vector<bool> leaking;
  for (const std::int64_t leak : leaks_) leaking.push_back(leak > 0);
  if (const std::string names = names_of(leaking); !names.empty()) {
    notes.push_back(
        fmt::format("children were replaced after {}; memory.leak is what would take them to "
                    "worker_max_memory_per_child that often, and was not measured",
                    names));
  }
}

}  // namespace acksim::validation

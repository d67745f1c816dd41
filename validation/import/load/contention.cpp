#include "validation/import/load/contention.hpp"

#include <cmath>
#include <map>
#include <tuple>

#include "validation/import/traces/name_table.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostStudied = 50'000;
constexpr double kLeastScore = 4;    // Standard errors.
constexpr double kLeastSlope = 0.2;  // Twice the company makes it at least 15% longer.

/// A straight line through points that are each taken from the mean of their own task.
struct Trend {
  double count = 0;
  double xx = 0;
  double xy = 0;
  double yy = 0;

  [[nodiscard]] double slope() const { return xx > 0 ? xy / xx : 0; }
  [[nodiscard]] bool is_clear() const {
    return slope() > kLeastSlope && xy * std::sqrt(count) > kLeastScore * std::sqrt(xx * yy);
  }
};

/// Executions on machines, and how crowded those were.
class Crowds {
 public:
  Crowds(const TracedRun& traced, std::span<const std::uint32_t> machines, const std::vector<bool>& tasks,
         std::size_t most)
      : task_count_(tasks.size()) {
    for (const std::uint32_t number : traced.order()) {
      const Attempt* row = traced.full_execution(number);
      if (row == nullptr || row->worker == kNone || length_of(*row) < 1ms || !tasks[traced.task(number)])
        continue;
      const auto index = static_cast<std::uint32_t>(runs_.size());
      changes_.emplace_back(machines[row->worker], row->started, true, index);
      changes_.emplace_back(machines[row->worker], row->finished, false, index);
      runs_.push_back({number, traced.task(number), seconds(length_of(*row))});
      if (runs_.size() == most) break;
    }
    std::ranges::sort(changes_);
    double running = 0;
    for (const auto& [machine, time, starts, index] : changes_) {
      running += starts ? 1 : -1;
      if (starts) runs_[index].company = std::log(running);
      most_running_ = std::max(most_running_, running);
    }
  }

  [[nodiscard]] double most_running() const { return most_running_; }

  /// For each execution, if the cores were shared equally.
  [[nodiscard]] std::vector<double> slowdowns(double cores, double share) const {
    std::vector<double> served(runs_.size());
    double running = 0;
    double service = 0;
    Time last{};
    for (const auto& [machine, time, starts, index] : changes_) {
      if (running > 0) service += seconds(time - last) * std::min(1.0, cores / running);
      last = time;
      running += starts ? 1 : -1;
      served[index] = service - served[index];
    }
    for (std::size_t index = 0; index < runs_.size(); ++index)
      served[index] = 1 - share + share * runs_[index].length / served[index];
    return served;
  }

  /// By task: the logarithm of the work against that of the company at its start.
  [[nodiscard]] std::vector<Trend> trends(double cores, double share) const {
    const std::vector<double> slowed = slowdowns(cores, share);
    std::vector<Trend> trends(task_count_);
    std::vector<std::pair<double, double>> means(task_count_);
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      const Run& run = runs_[index];
      Trend& trend = trends[run.task];
      auto& [mean_x, mean_y] = means[run.task];
      const double y = std::log(run.length / slowed[index]);
      const double dx = run.company - mean_x;
      const double dy = y - mean_y;
      mean_x += dx / ++trend.count;
      mean_y += dy / trend.count;
      trend.xx += dx * (run.company - mean_x);
      trend.xy += dx * (y - mean_y);
      trend.yy += dy * (y - mean_y);
    }
    return trends;
  }

  [[nodiscard]] bool leaves_a_trend(double cores, double share) const {
    double sum = 0;
    for (const Trend& trend : trends(cores, share)) sum += trend.xy;
    return sum > 0;
  }

  [[nodiscard]] std::uint32_t number_of(std::size_t index) const { return runs_[index].number; }

 private:
  struct Run {
    std::uint32_t number;
    TaskId task;
    double length;
    double company = 0;
  };

  std::size_t task_count_;
  std::vector<Run> runs_;
  std::vector<std::tuple<std::uint32_t, Time, bool, std::uint32_t>> changes_;
  double most_running_ = 1;
};

/// Where `holds` turns, between a value for which it does and one for which it does not.
double turning_point(double yes, double no, const auto& holds) {
  constexpr int kHalvings = 12;
  for (int step = 0; step < kHalvings; ++step) (holds((yes + no) / 2) ? yes : no) = (yes + no) / 2;
  return (yes + no) / 2;
}

}  // namespace

std::optional<Contention> find_contention(const TracedRun& traced, std::span<const std::string> workers,
                                          bool shares_interpreter) {
  NameTable names;
  std::vector<std::uint32_t> machines;
  for (const std::string& worker : workers)
    machines.push_back(names("@" + (shares_interpreter ? worker : worker.substr(worker.find('@') + 1))));

  Contention found{.tasks = std::vector<bool>(traced.task_names().size(), true),
                   .machines = names.names().size()};
  const std::vector<Trend> trends = Crowds{traced, machines, found.tasks, kMostStudied}.trends(1, 0);
  for (std::size_t task = 0; task < trends.size(); ++task) found.tasks[task] = trends[task].is_clear();
  if (std::ranges::none_of(trends, &Trend::is_clear)) return std::nullopt;

  const Crowds studied{traced, machines, found.tasks, kMostStudied};
  if (shares_interpreter) {
    found.share = turning_point(0, 1, [&](double share) { return studied.leaves_a_trend(1, share); });
  } else {
    found.cores = turning_point(studied.most_running(), 1,
                                [&](double cores) { return studied.leaves_a_trend(cores, 1); });
  }
  const Crowds all{traced, machines, found.tasks, SIZE_MAX};
  const std::vector<double> slowdowns = all.slowdowns(found.cores, found.share);
  found.slowdowns.assign(traced.bound(), 1);
  for (std::size_t index = 0; index < slowdowns.size(); ++index)
    found.slowdowns[all.number_of(index)] = static_cast<float>(slowdowns[index]);
  return found;
}

std::vector<bool> find_blocking_tasks(const TracedRun& traced) {
  constexpr Time kStampLag = 20ms;
  constexpr int kFewestHeldUp = 10;
  const MeasuredRun& run = traced.run();
  std::vector<std::pair<WorkerId, Time>> moves;
  for (std::size_t index = 0; index < run.receipts.size(); ++index) {
    for (const Time time : {run.receipts[index], run.attempts[index].started})
      moves.emplace_back(run.attempts[index].worker, time);
  }
  std::ranges::sort(moves);
  std::vector<int> went_on(traced.task_names().size());
  std::vector<int> held_up(went_on.size());
  for (const Attempt& row : run.attempts) {
    if (length_of(row) == kNever || length_of(row) < 3 * kStampLag) continue;
    const auto next = std::ranges::lower_bound(moves, std::pair{row.worker, row.started + kStampLag});
    if (next == moves.end() || next->first != row.worker || next->second > row.finished + kStampLag) continue;
    ++(next->second < row.finished - kStampLag ? went_on : held_up)[traced.task(row.message)];
  }
  std::vector<bool> blocks(went_on.size());
  for (std::size_t task = 0; task < blocks.size(); ++task)
    blocks[task] = held_up[task] >= kFewestHeldUp && 20 * went_on[task] <= held_up[task];
  return blocks;
}

}  // namespace acksim::validation

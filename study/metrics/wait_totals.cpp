// The metrics that the accounts of waits come to.

#include <algorithm>

#include "study/metrics/wait_accounts.hpp"

namespace acksim {
namespace {

/// Writes the total wait of some messages and its shares, after their other metrics.
void write_metrics(const ByCause<double>& spent, double after_first_starts, Time longest, double* values) {
  const auto value = [&](Metric metric) -> double& { return values[MetricLayout::of(metric)]; };
  const double messages = value(Metric::WaitSamples);
  if (messages == 0) return;
  value(Metric::TotalWaitMean) = value(Metric::WaitMean) + after_first_starts / 1e9 / messages;
  value(Metric::TotalWaitMax) = std::max(value(Metric::WaitMax), seconds(longest));
  write_wait_shares(spent, value(Metric::TotalWaitMean) * messages * 1e9, values);
}

}  // namespace

void write_wait_shares(const ByCause<double>& spent, double total, double* values) {
  if (total == 0) return;
  double* const shares = values + MetricLayout::of(Metric::FirstWaitShare);
  double rest = 1;
  for (std::size_t cause = 0; cause + 1 < kWaitCauses; ++cause) {
    shares[cause] = std::min(spent.values[cause] / total, 1.0);
    rest -= shares[cause];
  }
  constexpr double kRounding = 1e-12;
  shares[static_cast<std::size_t>(WaitCause::Transit)] = rest < kRounding ? 0 : rest;
}

void WaitAccounts::write_sums(double* row) const {
  std::fill(row + MetricLayout::of(Metric::TotalWaitMean), row + MetricLayout::kPerTask, 0.0);
  for (TaskId task = 0; task < tasks_.size(); ++task) {
    double* const own = row + MetricLayout::of(task, Metric::Published);
    const auto put = [&](Metric metric, double sum) {
      row[MetricLayout::of(metric)] += own[MetricLayout::of(metric)] = sum;
    };
    put(Metric::TotalWaitMean, tasks_[task].after_first_starts);
    for (std::size_t cause = 0; cause < kWaitCauses; ++cause)
      put(share_of(static_cast<WaitCause>(cause)), tasks_[task].spent.values[cause]);
  }
}

void WaitAccounts::finish(RunResult& result) const {
  double* const values = result.values.data();
  TaskTotals all = tasks_.front();
  for (TaskId task = 1; task < tasks_.size(); ++task) {
    for (std::size_t cause = 0; cause < kWaitCauses; ++cause)
      all.spent.values[cause] += tasks_[task].spent.values[cause];
    all.after_first_starts += tasks_[task].after_first_starts;
    all.longest = std::max(all.longest, tasks_[task].longest);
  }
  write_metrics(all.spent, all.after_first_starts, all.longest, values);
  if (tasks_.size() == 1) {
    constexpr std::size_t kFirst = MetricLayout::of(Metric::TotalWaitMean);
    std::copy(values + kFirst, values + MetricLayout::kPerTask, values + MetricLayout::kPerTask + kFirst);
  } else {
    for (TaskId task = 0; task < tasks_.size(); ++task) {
      const TaskTotals& own = tasks_[task];
      write_metrics(own.spent, own.after_first_starts, own.longest,
                    values + MetricLayout::of(task, Metric::Published));
    }
  }
  result.findings.wait_examples = examples_;
  result.findings.held_countdowns = capacity_.most_countdowns();
  backlog_.finish(result);
}

}  // namespace acksim

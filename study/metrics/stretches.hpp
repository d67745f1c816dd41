#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/samples.hpp"
#include "study/metrics/level.hpp"
#include "study/metrics/routes.hpp"
#include "study/metrics/run_result.hpp"

namespace acksim {

/// The metrics of each stretch of a run, and from them the worst stretch and the time beyond a bound.
///
/// The run pauses at the end of each stretch. The tallies then write their counts so far into a row, and this
/// takes the differences, so nothing is counted twice for a message. Only samples are kept a second time.
class Stretches {
 public:
  /// In the order of the metrics.
  enum class Kind : std::uint8_t { Latency, Wait, FailureLatency };

  /// The most figures that a run may have over time: its stretches times its metrics.
  static constexpr std::size_t kMostValues = 20'000'000;

  Stretches(const Scenario& scenario, const OverTime& asked, const Routes& routes);

  void reset();

  /// Of the current stretch.
  [[nodiscard]] Time began() const { return began_; }
  [[nodiscard]] Time ends() const { return began_ + asked_.window; }

  void count_running(WorkerId worker, Time now, double change) { running_[worker].add(now, change); }

  void add(Kind kind, std::uint32_t route, Time published, Time length) {
    add_to(kKinds * route + static_cast<std::size_t>(kind), published, length);
  }

  void add_first_start(TaskId task, std::uint32_t route, Time published, Time wait) {
    add(Kind::Wait, route, published, wait);
    waited_[1 + task] += static_cast<double>(wait.count());
  }

  void add_workflow(WorkflowId workflow, Time started, Time length) {
    add_to(first_workflow_ + workflow, started, length);
  }

  /// Throws InputError if a run that lasts until then would have too many figures.
  void require_room(Time end) const;

  /// The row of the current stretch, for the tallies to fill.
  double* open_row();

  /// Turns the row's counts so far into those of the stretch, and begins the next.
  void close_row(Time end);

  /// Adds to a result that has its other metrics.
  void finish(RunResult& result);

 private:
  static constexpr std::size_t kKinds = 3;

  /// Six figures of a row, and the lists of samples that they are of.
  struct Distribution {
    std::size_t place = 0;
    std::vector<std::size_t> lists;
    std::optional<std::size_t> same_as;
    std::optional<std::size_t> worst;  // The place of its worst figures among the run's values.
  };

  using Lists = std::vector<std::vector<Time>>;

  void add_to(std::size_t list, Time published, Time length) {
    const std::size_t stretch =
        published >= began_ ? count_ : static_cast<std::size_t>(std::max(published, Time{}) / asked_.window);
    samples_[stretch][list].push_back(length);
  }

  void begin_stretch();
  void write_rates(Time length, double* row);
  void write_distributions(const Lists& lists, double* row);

  const Scenario& scenario_;
  const OverTime& asked_;
  MetricLayout layout_;
  std::size_t width_;
  std::size_t first_workflow_;  // Among the lists.
  std::vector<Distribution> distributions_;
  std::vector<std::size_t> counters_;  // Their places in a row.

  Time began_{};
  std::size_t count_ = 0;  // Of the stretches that have ended.
  std::vector<double> rows_;
  std::vector<double> counted_;  // By counter, before this stretch.
  std::vector<double> waited_;   // Before first starts in this stretch: of all tasks, then of each.
  std::vector<Level> running_;   // By worker.
  std::vector<Lists> samples_;   // By the stretch of the publish.
  Samples scratch_;
};

}  // namespace acksim

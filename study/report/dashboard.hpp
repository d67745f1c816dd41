#pragma once

#include <atomic>
#include <vector>

#include "study/report/page.hpp"

namespace acksim::report {

/// What a monitoring dashboard would have shown of a run. It watches that run again for the deploys and
/// crashes, which no metric has. The scenario and the run must outlive it.
class DashboardRecorder final : public Observer {
 public:
  DashboardRecorder(const Scenario& scenario, const NotableRun& run);

  void note(const Fact& fact) override;
  [[nodiscard]] Interest interest() const override;

  /// It takes one more run, unless the first was measured in the right stretches.
  [[nodiscard]] Dashboard dashboard(const std::atomic<bool>* interrupt = nullptr) const;

 private:
  void count(Dashboard::Line& line, Time time) const;

  const Scenario& scenario_;
  const NotableRun& run_;
  Time stretch_;
  std::vector<bool> is_killed_;
  Dashboard::Line deploys_{"workers stopped by a deploy"};
  Dashboard::Line crashes_{"worker crashes"};
  Dashboard::Line killed_{"executions killed"};
};

}  // namespace acksim::report

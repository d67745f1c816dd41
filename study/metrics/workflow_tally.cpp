#include "study/metrics/workflow_tally.hpp"

#include <algorithm>
#include <array>

namespace acksim {

WorkflowTally::WorkflowTally(const Scenario& scenario)
    : scenario_(scenario),
      layout_(scenario),
      workflows_(scenario.workflows.size()),
      contended_(layout_.size() > layout_.first_of_locks() ? scenario.tasks.size() : 0) {}

void WorkflowTally::reset() {
  for (Counts& counts : workflows_) {
    counts.started = counts.completed = counts.broken = 0;
    counts.latencies.clear();
  }
  std::ranges::fill(contended_, 0);
  broken_.clear();
}

void WorkflowTally::on_workflow(const Fact& fact) {
  Counts& counts = workflows_[fact.workflow];
  if (fact.kind == FactKind::WorkflowStarted) {
    ++counts.started;
  } else if (fact.kind == FactKind::WorkflowCompleted) {
    ++counts.completed;
    if (fact.started >= scenario_.warmup) counts.latencies.add(fact.time - fact.started);
  } else {
    ++counts.broken;
    const auto alike = std::ranges::find_if(broken_, [&](const BrokenWorkflows& known) {
      return known.workflow == fact.workflow && known.reason == fact.reason;
    });
    if (alike == broken_.end()) return broken_.push_back({fact.workflow, fact.reason, fact.other_message, 1});
    ++alike->count;
  }
}

void WorkflowTally::finish(RunResult& result) const {
  for (WorkflowId id = 0; id < workflows_.size(); ++id) {
    const Counts& counts = workflows_[id];
    const std::array latencies{&counts.latencies};
    const Summary summary = Samples::summarize(latencies);
    std::ranges::copy(std::array{static_cast<double>(counts.started), static_cast<double>(counts.completed),
                                 static_cast<double>(counts.broken), summary.count, summary.mean, summary.p50,
                                 summary.p95, summary.p99, summary.max},
                      &result.values[layout_.of(id, WorkflowMetric::Started)]);
  }
  std::size_t place = layout_.first_of_locks();
  for (TaskId task = 0; task < contended_.size(); ++task) {
    if (scenario_.tasks[task].lock) result.values[place++] = static_cast<double>(contended_[task]);
  }
  result.findings.broken_workflows = broken_;
}

}  // namespace acksim

#include "study/metrics/workflow_tally.hpp"

#include <algorithm>
#include <array>

namespace acksim {

WorkflowTally::WorkflowTally(const Scenario& scenario, Stretches* stretches)
    : scenario_(scenario),
      stretches_(stretches),
      layout_(scenario),
      workflows_(scenario.workflows.size()),
      contended_(layout_.times_of_queue(0) > layout_.first_of_locks() ? scenario.tasks.size() : 0) {}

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
    if (fact.started < scenario_.warmup) return;
    counts.latencies.add(fact.time - fact.started);
    if (stretches_ != nullptr)
      stretches_->add_workflow(fact.workflow, fact.started, fact.time - fact.started);
  } else {
    ++counts.broken;
    const auto alike = std::ranges::find_if(broken_, [&](const BrokenWorkflows& known) {
      return known.workflow == fact.workflow && known.reason == fact.reason;
    });
    if (alike == broken_.end()) return broken_.push_back({fact.workflow, fact.reason, fact.other_message, 1});
    ++alike->count;
  }
}

void WorkflowTally::write_counts(double* values) const {
  for (WorkflowId id = 0; id < workflows_.size(); ++id) {
    const Counts& counts = workflows_[id];
    std::ranges::copy(std::array{counts.started, counts.completed, counts.broken},
                      values + layout_.of(id, WorkflowMetric::Started));
  }
  std::size_t place = layout_.first_of_locks();
  for (TaskId task = 0; task < contended_.size(); ++task) {
    if (scenario_.tasks[task].lock) values[place++] = static_cast<double>(contended_[task]);
  }
}

void WorkflowTally::finish(RunResult& result) const {
  write_counts(result.values.data());
  for (WorkflowId id = 0; id < workflows_.size(); ++id) {
    write_summary(Samples::summarize(std::array{&workflows_[id].latencies}),
                  &result.values[layout_.of(id, WorkflowMetric::LatencySamples)]);
  }
  result.findings.broken_workflows = broken_;
}

}  // namespace acksim

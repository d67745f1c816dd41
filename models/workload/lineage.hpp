#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/settings/scenario.hpp"
#include "sim/random.hpp"

namespace acksim::workload {

/// A job or a run of a workflow, known by its root and its path from there. So it has the same name and the
/// same draws whatever else happens, and however often it is published.
struct JobName {
  std::uint64_t path = 0;
  std::uint32_t index = 0;  // The key of its draws, and its place in the task's lists.
  TaskId task = kNone;      // kNone for a run of a workflow.
  WorkflowId workflow = kNone;
};

/// One place in the scenario that publishes. Its ends are tasks by their id, and after those the workflows.
struct Edge {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  bool is_by_chance = false;  // A call that only some messages make.
};

/// Who publishes whom in a scenario, which must outlive it.
class Lineage {
 public:
  explicit Lineage(const Scenario& scenario);

  /// The path of a message that arrives by itself.
  static constexpr std::uint64_t root_path(std::uint32_t source, std::uint32_t index) {
    return (std::uint64_t{source} + 1) << 32 | index;
  }
  static JobName root_job(TaskId task, std::uint32_t index) { return {root_path(task, index), index, task}; }
  [[nodiscard]] JobName root_run(WorkflowId workflow, std::uint32_t index) const;

  // What a job publishes. `index` is that of a call or a step, and `run` is the root of the replication's
  // draws.
  [[nodiscard]] std::vector<JobName> called_by(const JobName& job, std::size_t index,
                                               const Random& run) const;
  [[nodiscard]] std::vector<JobName> linked_to(const JobName& job) const;
  /// `workflow` is the one whose `link_error` applies to the job too, or kNone.
  [[nodiscard]] std::vector<JobName> error_linked_to(const JobName& job, WorkflowId workflow) const;

  [[nodiscard]] JobName member_of(const JobName& run, std::uint32_t index, std::uint32_t member) const;
  /// The task that polls for the end of the header at this step. Its `task` is kNone if none does.
  [[nodiscard]] JobName poll_of(const JobName& run, std::uint32_t step) const;

  [[nodiscard]] static std::uint64_t key_of(const Keys& keys, const JobName& job, const Random& run);
  /// That of the job's lock, which its task must have.
  [[nodiscard]] std::uint64_t lock_key_of(const JobName& job, const Random& run) const;

  [[nodiscard]] TaskId poller() const { return poller_; }
  [[nodiscard]] std::span<const Edge> edges() const { return edges_; }
  [[nodiscard]] std::uint32_t end_of(const JobName& name) const {
    return name.task != kNone ? name.task : end_of_workflow(name.workflow);
  }
  [[nodiscard]] std::uint32_t end_of_workflow(WorkflowId workflow) const {
    return static_cast<std::uint32_t>(scenario_.tasks.size()) + workflow;
  }
  [[nodiscard]] bool is_published_by_others(std::uint32_t end) const { return publishers_[end] > 0; }

  /// By end: whether one of these leads to it, by any edges or without those that are left to chance.
  [[nodiscard]] std::vector<bool> reached_from(std::span<const std::uint32_t> ends, bool skips_chances) const;

 private:
  void add(const Edge& edge);
  [[nodiscard]] JobName child_of(const JobName& parent, std::uint64_t place, std::uint32_t end,
                                 std::uint32_t member, std::uint32_t members) const;

  const Scenario& scenario_;
  TaskId poller_ = kNone;
  std::vector<Edge> edges_;
  std::vector<std::uint32_t> publishers_;  // By end: the places that publish it.
};

/// Workflows are numbered from 0 as tasks are, so their arrivals are drawn from a root of their own.
inline Random workflow_arrivals(const Random& run) { return run.keyed(~std::uint64_t{2}); }

}  // namespace acksim::workload

#pragma once

#include <map>
#include <vector>

#include "study/topology/routes.hpp"
#include "study/topology/supply.hpp"

// How long a worker can keep a message unacked. Times are in seconds.
namespace acksim::topology {

/// The parts of the time from a delivery to its ack.
struct UnackedTime {
  double countdown = 0;
  double buffer = 0;
  double work = 0;
  double batch = 0;

  [[nodiscard]] double total() const { return countdown + buffer + work + batch; }
};

/// The figures of a task that depend on no worker. They are worked out once, since lists can be long.
struct TaskStats {
  Supply supply;
  double mean_work = 0;
  double variation = 0;  // The variance of the work over its mean squared.
  double longest_work = 0;
  double countdown = 0;
};

TaskStats stats_of(const Task& task, Supply supply);

/// Estimates for one worker of a group.
class UnackedEstimator {
 public:
  UnackedEstimator(const Description& description, const Routes& routes, const std::vector<TaskStats>& stats,
                   std::uint32_t group);

  /// The longest that one execution takes.
  [[nodiscard]] double work(TaskId task) const { return limited(task, stats_[task].longest_work); }

  /// The longest time from a delivery to its ack. It takes the prefetch buffer as full, and makes the costly
  /// check that arrivals can fill it only if the total then passes `allowed`.
  UnackedTime unacked_time(TaskId task, QueueId queue, double allowed);

  /// The longest that a blocking consumer sends nothing: it serves its socket only to ack or when it idles.
  double silence(TaskId task, QueueId queue);

 private:
  /// What the arrivals can put ahead of a message, if the window has room for it.
  struct WorkAhead {
    double wait = 0;
    bool collides = false;  // A message can come while every slot is taken.
  };

  [[nodiscard]] double slots() const { return static_cast<double>(group_.concurrency); }
  [[nodiscard]] double limited(TaskId task, double work) const;
  [[nodiscard]] double pace(TaskId task) const;
  [[nodiscard]] double share_here(TaskId task) const;
  [[nodiscard]] double batch_wait() const;
  [[nodiscard]] double rounds_ahead(TaskId task, QueueId queue) const;
  [[nodiscard]] double dealt_among(QueueId queue) const;
  [[nodiscard]] double wait_by_chance(double workers) const;
  const WorkAhead& work_ahead(QueueId queue);

  const Description& description_;
  const Routes& routes_;
  const std::vector<TaskStats>& stats_;
  std::uint32_t index_;
  const WorkerGroup& group_;
  const WorkerRules& rules_;
  std::vector<TaskId> tasks_;  // All that the group runs.
  double messages_ = 0;
  double round_ = 0;                        // The mean time in which every slot finishes a job.
  double longest_round_ = 0;                // The longest time for which every slot can be taken.
  std::map<double, WorkAhead> work_ahead_;  // By the number of workers that share it.
};

}  // namespace acksim::topology

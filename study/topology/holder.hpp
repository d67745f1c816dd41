#pragma once

#include <map>
#include <vector>

#include "study/topology/routes.hpp"
#include "study/topology/supply.hpp"

// How long a worker can keep a message to itself. Times are in seconds.
namespace acksim::topology {

/// The parts of the time from a delivery to its ack.
struct Hold {
  double countdown = 0;
  double buffer = 0;
  double work = 0;
  double batch = 0;

  [[nodiscard]] double total() const { return countdown + buffer + work + batch; }
};

/// What the scenario says about a task whoever runs it. Long lists are read only for this.
struct Habits {
  Supply supply;
  double mean_work = 0;
  double variation = 0;  // The variance of the work over its mean squared.
  double longest_work = 0;
  double countdown = 0;
};

Habits habits_of(const Task& task, Time until);

/// One worker of a group.
class Holder {
 public:
  Holder(const Scenario& scenario, const Routes& routes, const std::vector<Habits>& habits,
         std::uint32_t group);

  /// The longest that one execution takes.
  [[nodiscard]] double work(TaskId task) const { return limited(task, habits_[task].longest_work); }

  /// It asks whether the buffer can fill only where the total would otherwise pass `allowed`, since that
  /// means going through the arrivals.
  Hold hold(TaskId task, QueueId queue, double allowed);

  /// The longest that a blocking consumer sends nothing: it serves its socket only to ack or when it idles.
  double silence(TaskId task, QueueId queue);

 private:
  /// What the arrivals can put ahead of a message, if the window has room for it.
  struct Pile {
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
  const Pile& pile(QueueId queue);

  const Scenario& scenario_;
  const Routes& routes_;
  const std::vector<Habits>& habits_;
  std::uint32_t index_;
  const WorkerGroup& group_;
  std::vector<TaskId> tasks_;  // All that the group runs.
  double messages_ = 0;
  double round_ = 0;              // The mean time in which every slot finishes a job.
  double blocker_ = 0;            // The longest time for which every slot can be taken.
  std::map<double, Pile> piles_;  // By the number of workers that share it.
};

}  // namespace acksim::topology

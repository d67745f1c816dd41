#pragma once

#include <vector>

#include "study/topology/routes.hpp"

namespace acksim::theory {

/// The first two moments of a time, in seconds.
struct Moments {
  double mean = 0;
  double square = 0;

  static Moments of(double fixed) { return {fixed, fixed * fixed}; }
};

/// Messages of one task whose journeys have the same probabilities.
struct Cohort {
  double share = 1;
  QueueId queue = 0;
  Moments duration;
  bool overlong = false;  // Their work passes a time limit. A message keeps its duration when it runs again.
  std::vector<bool> singled;  // By failure: whether its `messages` include these.
};

/// `messages` is how many the task publishes.
std::vector<Cohort> cohorts_of(const Description& description, const topology::Routes& routes, TaskId task,
                               double messages);

}  // namespace acksim::theory

#include "study/tune/front.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace acksim::tune {
namespace {

constexpr double kWorst = std::numeric_limits<double>::infinity();

/// The sum of its misses, each as a share of its bound.
double shortfall(const Question& question, const Trial& trial) {
  double sum = 0;
  for (const auto& [metric, line] : question.requirements) {
    const double value = trial.figures[metric].mean;
    if (std::isnan(value)) return kWorst;
    const double nearest = std::clamp(value, line.bound.low, line.bound.high);
    sum += std::abs(value - nearest) / (nearest == 0 ? 1 : std::abs(nearest));
  }
  return sum;
}

}  // namespace

double score(const Question& question, const Goal& goal, const Trial& trial) {
  if (!goal.metric) return question.cost(goal, trial.setting);
  const double value = trial.figures[*goal.metric].mean;
  return std::isnan(value) ? kWorst : goal.sign * value;
}

bool is_better(const Question& question, const Trial& one, const Trial& other) {
  for (const Goal& goal : question.goals) {
    const double first = score(question, goal, one);
    const double second = score(question, goal, other);
    if (first != second) return first < second;
  }
  return one.setting < other.setting;
}

std::vector<const Trial*> front_of(const Question& question, std::span<const Trial> trials,
                                   const Trial* answer) {
  std::vector<const Trial*> front;
  if (question.goals.size() < 2) return front;
  for (const Trial& trial : trials) {
    if (trial.in_full && trial.defect.empty() && trial.refuted == 0) front.push_back(&trial);
  }
  std::ranges::sort(front,
                    [&](const Trial* one, const Trial* other) { return is_better(question, *one, *other); });
  // A setting that misses a requirement cannot put one that meets them all off the front.
  double best = kWorst;
  double best_feasible = kWorst;
  std::erase_if(front, [&](const Trial* trial) {
    const double value = score(question, question.goals[1], *trial);
    const bool beaten = value >= (trial->is_feasible() ? best_feasible : best);
    best = std::min(best, value);
    if (trial->is_feasible()) best_feasible = std::min(best_feasible, value);
    return beaten && trial != answer;
  });
  return front;
}

const Trial* closest_of(const Question& question, std::span<const Trial> trials) {
  const auto miss = [&](const Trial& trial) {
    return std::tuple{!trial.defect.empty(), shortfall(question, trial), trial.refuted};
  };
  const Trial* closest = nullptr;
  for (const Trial& trial : trials) {
    if (!trial.in_full) continue;
    if (closest == nullptr || miss(trial) < miss(*closest) ||
        (miss(trial) == miss(*closest) && is_better(question, trial, *closest))) {
      closest = &trial;
    }
  }
  return closest;
}

}  // namespace acksim::tune

#pragma once

#include <span>
#include <vector>

#include "study/tune/trial.hpp"

namespace acksim::tune {

/// A goal's value for a trial in full, with its sign: less is better.
double score(const Question& question, const Goal& goal, const Trial& trial);

/// By the goals in their order, and then by the order of the ranges.
bool is_better(const Question& question, const Trial& one, const Trial& other);

/// The trials that no other beats in both of the first two goals, from the best in the first. The answer, if
/// there is one, stands among them in any case.
std::vector<const Trial*> front_of(const Question& question, std::span<const Trial> trials,
                                   const Trial* answer);

/// The trial in full that misses the requirements by least; null if there is none.
const Trial* closest_of(const Question& question, std::span<const Trial> trials);

}  // namespace acksim::tune

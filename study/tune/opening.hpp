#pragma once

#include <string>
#include <vector>

#include "study/tune/question.hpp"

namespace acksim::tune {

/// What whoever pays for the fleet needs first: today against the answer, the saving, the risk and the
/// assumptions. Empty where the question is not about the fleet. `scenario` is the answer's.
std::vector<std::string> opening_sentences(const Question& question, const Tuning& tuning,
                                           const Scenario& scenario);

}  // namespace acksim::tune

#pragma once

#include "study/tune/question.hpp"

namespace acksim::tune {

/// Answers one question; unset if interrupted. `progress` is told how many settings are dealt with.
std::optional<Tuning> search(const Question& question, const TuneOptions& options,
                             const std::function<void(std::size_t)>& progress);

}  // namespace acksim::tune

#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "study/tune/trial.hpp"

// What spares runs where a question is too large to enumerate. Unlike the search itself, these infer from one
// run what another would show.
namespace acksim::tune {

/// About how many messages one run of the question has.
double messages_in_run(const Question& question);

/// Whether to run every setting would take more than some seconds.
bool is_large(const Question& question);

/// The axis along which the first goal rises while waits cannot: the count of a fixed group, where workers
/// share nothing and no task feeds another.
std::optional<std::size_t> size_axis(const Question& question);

struct SmallestSize {
  std::vector<Trial> trials;       // At full length.
  std::vector<Setting> too_small;  // With those that were not run.
  std::int64_t screened_messages = 0;
};

/// Of the settings that differ from this one only in size, finds those that wait too long. It bisects on
/// short runs, and then from their answer on whole ones.
SmallestSize find_smallest_size(const Question& question, const TrialRunner& runner, std::size_t axis,
                                Setting setting);

}  // namespace acksim::tune

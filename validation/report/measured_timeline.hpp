#pragma once

#include <span>
#include <string>
#include <vector>

#include "study/report/timeline.hpp"
#include "study/trace/attempts.hpp"

namespace acksim::validation {

/// The timeline of an attempts table, whose workers index `workers`. A table has no slots, so each execution
/// takes the first that is free; one with no recorded end stops where it was last heard of. Lanes go
/// in `order`, or without one by name.
report::Timeline measured_timeline(const Scenario& scenario, std::span<const Attempt> attempts,
                                   std::span<const std::string> workers, std::size_t room,
                                   std::vector<WorkerId> order = {});

/// The measured workers, in the order of the predicted ones with which they share the most messages.
std::vector<WorkerId> paired_lanes(std::span<const Attempt> predicted, std::span<const Attempt> measured,
                                   std::size_t workers);

}  // namespace acksim::validation

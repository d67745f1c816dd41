#pragma once

#include <span>
#include <string>

#include "study/report/timeline.hpp"
#include "study/trace/attempts.hpp"

namespace acksim::validation {

/// The timeline of an attempts table, whose workers index `workers`. A table has no slots, so each execution
/// takes the first that is free; one with no recorded end stops where it was last heard of.
report::Timeline measured_timeline(const Scenario& scenario, std::span<const Attempt> attempts,
                                   std::span<const std::string> workers, std::size_t room);

}  // namespace acksim::validation

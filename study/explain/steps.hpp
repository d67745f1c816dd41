#pragma once

#include <vector>

#include "study/explain/record.hpp"
#include "study/explain/wording.hpp"

namespace acksim::explain {

/// A message's events as sentences. Facts that a reader takes for one, such as an ack and its
/// arrival, make one step.
std::vector<Step> steps_of(const Record& record, const Wording& wording);

}  // namespace acksim::explain

#pragma once

#include <string>

#include "models/protocol/ending.hpp"
#include "study/explain/record.hpp"
#include "study/explain/wording.hpp"

namespace acksim::explain {

/// Where a message was when the run ended, and what kept it there. Reads on from "is unfinished:".
std::string why_unfinished(const Record& record, const Surroundings& surroundings, const Wording& wording,
                           const Ending& ending);

}  // namespace acksim::explain

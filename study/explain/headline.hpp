#pragma once

#include <string>

#include "models/protocol/ending.hpp"
#include "study/explain/record.hpp"
#include "study/explain/wording.hpp"

namespace acksim::explain {

/// What became of a message and why, in a sentence or two. The story's fate and views are filled in.
std::string headline_of(const Story& story, const Record& record, const Surroundings& surroundings,
                        const Wording& wording, const Ending& ending);

}  // namespace acksim::explain

#pragma once

#include <string>

#include "models/world/ending.hpp"
#include "study/explain/record.hpp"
#include "study/explain/wording.hpp"

namespace acksim::why {

/// What became of a message and why, in a sentence or two. The story's fate and views are filled in.
std::string headline_of(const Story& story, const Record& record, const Wording& wording,
                        const Ending& ending);

/// "Message 1 goes round without end: ...", from what the engine says of the loop.
std::string loop_headline(const Loop& loop, const Wording& wording);

}  // namespace acksim::why

#pragma once

#include <string>

#include "models/protocol/ending.hpp"
#include "study/explain/record.hpp"
#include "study/explain/wording.hpp"
#include "study/metrics/findings.hpp"

namespace acksim::explain {

/// What became of a message and why, in a sentence or two. The story's fate and views are filled in.
std::string headline_of(const Story& story, const Record& record, const Surroundings& surroundings,
                        const Wording& wording, const Ending& ending);

/// The part of a headline that follows "was lost:" or the like.
std::string cause_of(HarmKind harm, const Record& record, const Wording& wording);

/// "Message 1 goes round without end: ...", from what the engine says of the loop.
std::string loop_headline(const Loop& loop, const Wording& wording);

}  // namespace acksim::explain

#pragma once

#include <string>

#include "models/protocol/ending.hpp"
#include "study/explain/wording.hpp"

namespace acksim::explain {

/// What brings a looping message back. Reads on from "each time".
std::string loop_clause(const Loop& loop, const Wording& wording);

/// "Message 1 goes round without end: ...", from what the engine says of the loop.
std::string loop_headline(const Loop& loop, const Wording& wording);

}  // namespace acksim::explain

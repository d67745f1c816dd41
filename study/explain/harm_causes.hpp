#pragma once

#include <string>

#include "study/explain/record.hpp"
#include "study/explain/wording.hpp"
#include "study/metrics/findings.hpp"

// Each of these is a clause in the past tense.
namespace acksim::explain {

/// The part of a headline that follows "was lost:" or the like.
std::string cause_of(HarmKind harm, const Record& record, const Wording& wording);

/// Why another message had applied this one's effect first.
std::string cause_of_repeat(const Record& record);

/// Who had the lock, for a `LockHeld` fact.
std::string lock_clause(const RecordedFact& held);

}  // namespace acksim::explain

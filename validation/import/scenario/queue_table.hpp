#pragma once

#include <set>

#include "validation/import/settings/system.hpp"

namespace acksim::validation {

/// The scenario's `queues`: those that are used or declared, and those that their dead letters reach.
Value queue_table(const std::set<std::string>& used, bool with_all_exported, SystemFacts& facts);

}  // namespace acksim::validation

#pragma once

#include <string>

#include "study/explain/wording.hpp"
#include "study/metrics/run_result.hpp"

namespace acksim::explain {

/// The settings behind a cause of waiting, with their values for the example's task, queue and worker. May
/// be empty.
std::string setting_behind(const WaitExample& example, const RunResult& result, const Wording& wording);

/// What limits the countdowns that this worker holds.
std::string setting_behind(const HeldCountdowns& held, const Wording& wording);

}  // namespace acksim::explain

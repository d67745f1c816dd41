#pragma once

#include "validation/import/load/replay.hpp"

namespace acksim::validation {

/// Tasks with the rates and runtimes that dashboards show.
Replay load_of_dashboards(const Measurements& dashboards, const SystemFacts& facts, bool celery);

}  // namespace acksim::validation

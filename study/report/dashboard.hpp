#pragma once

#include <atomic>

#include "study/report/page.hpp"

namespace acksim::report {

/// Runs the replication again, stretch by stretch, for what a monitoring dashboard would have shown of it.
Dashboard dashboard_of(Scenario scenario, const NotableRun& run,
                       const std::atomic<bool>* interrupt = nullptr);

}  // namespace acksim::report

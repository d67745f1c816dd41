#pragma once

#include <vector>

#include "models/contract/description.hpp"
#include "study/check/check.hpp"

namespace acksim::check {

/// The table of a report that has its findings.
std::vector<Verdicts> verdicts_of(const Description& description, const CheckReport& report,
                                  bool ran_own_faults, const CheckOptions& options);

}  // namespace acksim::check

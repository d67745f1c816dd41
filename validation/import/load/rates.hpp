#pragma once

#include <optional>
#include <span>
#include <string>

#include "validation/import/settings/system.hpp"

namespace acksim::validation {

/// The fewest steps that account for these arrivals, which ascend from 0 and lie before `end`. A rate changes
/// only where chance would hardly give the difference.
RateCurve curve_of(std::span<const Time> arrivals, Time end);

/// The interval, if the arrivals keep one.
std::optional<Time> period_of(std::span<const Time> arrivals);

/// `arrivals` at random, at the curve's rates. One that changes gets an entry of this name in `profiles`.
Value arrivals_at(const RateCurve& curve, const std::string& name, Keys& profiles);

}  // namespace acksim::validation

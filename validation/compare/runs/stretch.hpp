#pragma once

#include "models/formats/value.hpp"

namespace acksim::validation {

/// Seconds as a time of a few digits, and to the microsecond at best: no fit is good for more.
Time rounded(double seconds, int digits = 3);

/// A time, a list or a distribution with every time in it multiplied.
Value stretched(const Value& value, double factor);

}  // namespace acksim::validation

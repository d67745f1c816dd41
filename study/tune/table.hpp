#pragma once

#include "study/tune/tune.hpp"

namespace acksim::tune {

/// The scenario's `[tune]` with the options laid over it. Without ranges of its own it takes the sweep's, and
/// a key that `set` has fixed is not varied.
TuneTable table_in_force(const Document& document, const TuneOptions& options);

}  // namespace acksim::tune

#pragma once

#include <span>
#include <vector>

#include "validation/compare/runs/sample.hpp"

// A global envelope test. All figures are held to their ranges at once, and the ranges are widened together
// until no more than a stated share of the simulations would themselves fall outside any of them.
namespace acksim::validation {

/// One figure of each simulation. NaN where one has none.
struct Column {
  std::vector<double> values;
  Unit unit = Unit::Count;
  bool is_whole = false;
  Tolerance grain;  // What a record cannot resolve.
};

struct Ranges {
  std::vector<Range> ranges;
  double widening = 0;  // In standard deviations.
};

/// The range of each column; NaN where most simulations have no value. Each reaches at least a standard
/// deviation past the extremes. With `rank`, they reach as far as the simulation that is so many from the
/// most extreme lies past all others, so that `rank` in `simulations + 1` further runs are outside.
Ranges envelope(std::span<const Column> columns, std::size_t rank);

}  // namespace acksim::validation

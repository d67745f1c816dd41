#pragma once

#include <string>
#include <vector>

#include "models/formats/value.hpp"
#include "validation/compare/runs/sample.hpp"

// States a sample of times as a scenario's distribution.
namespace acksim::validation {

inline constexpr double kScatterOfAFixedTime = 0.06;
inline constexpr double kErrorOfMean =
    0.02;  // The load follows from the mean, so no fit may miss it by more.

struct Family {
  Value value;
  std::string name;
  double distance = 0;  // Kolmogorov-Smirnov
};

/// Fits each family by least squares of the sample's quantiles on its own. Leaves out those that miss its
/// mean or its tail.
std::vector<Family> fit_families(const Sample& sample);

/// The values themselves; of many, the means of equal slices, which keep the sample's mean and its tail.
Value samples_of(const Sample& sample);

}  // namespace acksim::validation

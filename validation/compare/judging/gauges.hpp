#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "validation/compare/runs/evidence.hpp"

namespace acksim::validation {

/// What is compared, in the order in which a difference is worth telling.
enum class Topic : std::uint8_t {
  Counts,
  Histories,
  Fates,
  States,
  Durations,
  Arrivals,
  Timing,
  Split,
  Order,
  Depths
};

/// Noise changes no count, so where the simulations all have one, any real run that differs is a
/// disagreement.
constexpr bool is_exact(Topic topic) { return topic <= Topic::States; }

/// One number of a run.
struct Gauge {
  std::string name;
  Unit unit = Unit::Count;
  Topic topic = Topic::Counts;
  std::function<Reading(const ObservedRun&)> read;
  Tolerance grain;  // What a record cannot resolve.
  bool judged = true;
  bool is_whole = unit == Unit::Count;
  std::string part_of;  // The distribution that it is a quantile of, if any.
};

/// One distribution of a run.
struct Spread {
  std::string name;
  std::function<const Sample&(const ObservedRun&)> read;
  Tolerance grain;
};

/// What can be compared, given the columns that the measurements have.
struct Gauges {
  std::vector<Gauge> numbers;
  std::vector<Gauge> totals;  // Of a whole run that is too long for the rest, or of a dashboard.
  std::vector<Gauge> hints;   // They tell two settings apart, but vary too much by machine to have a range.
  std::vector<Spread> spreads;
  Tolerance time;  // The grain of any moment in a run.
  bool has_one_clock = true;
  std::vector<std::string> not_judged;  // What cannot be, and why.
};

/// What the distribution of a task's durations is called. Its mean has `_mean` after that.
std::string duration_name(const Scenario& scenario, const View& view, std::size_t task);

Gauges choose_gauges(const Scenario& scenario, const Evidence& evidence);

}  // namespace acksim::validation

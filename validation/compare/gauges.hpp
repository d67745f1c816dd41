#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "validation/compare/evidence.hpp"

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

/// Noise changes no count, so one real run that differs in these is a disagreement.
constexpr bool is_exact(Topic topic) { return topic <= Topic::States; }

/// One number of a run.
struct Gauge {
  std::string name;
  Unit unit = Unit::Count;
  Topic topic = Topic::Counts;
  std::function<Range(const ObservedRun&)> read;  // A range where records leave it open.
  Tolerance tolerance;
  bool judged = true;
};

/// One distribution of a run.
struct Spread {
  std::string name;
  Topic topic = Topic::Timing;
  std::function<const Sample&(const ObservedRun&)> read;
  Tolerance tolerance;
  bool judged = true;
};

/// What can be compared, given the columns that the measurements have.
struct Gauges {
  std::vector<Gauge> numbers;
  std::vector<Spread> spreads;
  Tolerance time;                       // Of any moment in a run.
  std::vector<std::string> not_judged;  // What cannot, and why.
};

/// What the distribution of a task's durations is called. Its mean has `_mean` after that.
std::string duration_name(const Scenario& scenario, const ObservedRun& predicted, std::size_t task);

Gauges choose_gauges(const Scenario& scenario, const Evidence& evidence, const ObservedRun& predicted);

}  // namespace acksim::validation
